dra_cpu_library(dra_cpu_api dra_cpu_base PkgConfig::httplib OpenSSL::SSL absl::cord absl::time)
