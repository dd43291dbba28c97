dra_cpu_library(dra_cpu_api_reader dra_cpu_model absl::cord ONLY collection.cc kubectl.cc pod_reader.cc query.cc refusal.cc)
dra_cpu_library(dra_cpu_api dra_cpu_api_reader PkgConfig::httplib OpenSSL::SSL)
