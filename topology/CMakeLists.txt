dra_cpu_library(dra_cpu_topology absl::status absl::statusor absl::str_format absl::strings)
