set(native ${PROJECT_SOURCE_DIR}/tests/cluster/native)
add_executable(moves_bench EXCLUDE_FROM_ALL moves_bench.cc ${native}/model_load.cc ${native}/model_node.cc)
target_link_libraries(moves_bench PRIVATE
  dra_cpu_cluster_harness dra_cpu_test_node Catch2::Catch2WithMain)
add_dependencies(moves_bench dra-cpu)
