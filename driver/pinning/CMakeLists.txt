dra_cpu_library(dra_cpu_pinning dra_cpu_state absl::time)
