# Apart from the daemon's other tests, because it forks, which gRPC's threads would make unsafe.
dra_cpu_unit_test(http_server_tests dra_cpu_daemon)
if(DRA_CPU_SANITIZE)
  target_compile_definitions(http_server_tests PRIVATE DRA_CPU_SANITIZED)
endif()
