dra_cpu_library(dra_cpu_base absl::status absl::statusor absl::str_format absl::strings absl::time
  nlohmann_json::nlohmann_json spdlog::spdlog yaml-cpp Threads::Threads)
