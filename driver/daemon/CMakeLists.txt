dra_cpu_library(dra_cpu_daemon
  dra_cpu_claims dra_cpu_kubelet dra_cpu_runtime dra_cpu_slices prometheus-cpp::core)
target_compile_definitions(dra_cpu_daemon PUBLIC DRA_CPU_VERSION="${PROJECT_VERSION}")
