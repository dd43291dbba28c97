dra_cpu_library(dra_cpu_cdi
  absl::status absl::statusor absl::str_format absl::strings nlohmann_json::nlohmann_json)
