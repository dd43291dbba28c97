dra_cpu_library(dra_cpu_daemon dra_cpu_migrate)
target_compile_definitions(dra_cpu_daemon PUBLIC DRA_CPU_VERSION="${PROJECT_VERSION}")
