dra_cpu_unit_test(config_tests dra_cpu_config dra_cpu_model)
target_compile_definitions(config_tests PRIVATE DRA_CPU_CHART="${PROJECT_SOURCE_DIR}/manifests/chart")
