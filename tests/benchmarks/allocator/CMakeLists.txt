file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
add_executable(allocator_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(allocator_bench PRIVATE dra_cpu_allocator)
