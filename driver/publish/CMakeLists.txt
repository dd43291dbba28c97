dra_cpu_library(dra_cpu_slices dra_cpu_api dra_cpu_ledger ONLY slices/*.cc)
dra_cpu_library(dra_cpu_publish dra_cpu_slices dra_cpu_status dra_cpu_usage dra_cpu_claim_proto prometheus-cpp::core)
