# tests/package builds this, and runs it in a folder where ./dra-cpu starts the packaged program.
add_executable(packaged_daemon_test EXCLUDE_FROM_ALL
  daemon_test.cc ${PROJECT_SOURCE_DIR}/tests/benchmarks/daemon/bench_node.cc)
target_link_libraries(packaged_daemon_test PRIVATE dra_cpu_test_node Catch2::Catch2WithMain)
target_compile_definitions(packaged_daemon_test PRIVATE DRA_CPU_PROGRAM="./dra-cpu")
