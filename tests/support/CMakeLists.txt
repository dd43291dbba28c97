dra_cpu_library(dra_cpu_test_support dra_cpu_topology Catch2::Catch2)
target_compile_definitions(dra_cpu_test_support PUBLIC DRA_CPU_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
