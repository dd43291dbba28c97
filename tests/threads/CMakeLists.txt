dra_cpu_static_program(thread_load load.cc)
set_target_properties(thread_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# The same story is told on cgroup v1, and on v2 under systemd.
dra_cpu_library(dra_cpu_threads_story dra_cpu_cluster_harness ONLY story.cc)
add_dependencies(dra_cpu_threads_story thread_load)
target_link_libraries(native_cluster_tests PRIVATE dra_cpu_threads_story)
target_link_libraries(numa_cluster_tests PRIVATE dra_cpu_threads_story)
