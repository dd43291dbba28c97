dra_cpu_library(dra_cpu_api_reader dra_cpu_base absl::cord ONLY collection.cc kubectl.cc query.cc refusal.cc)
dra_cpu_library(dra_cpu_api dra_cpu_api_reader dra_cpu_model PkgConfig::httplib OpenSSL::SSL)
