# Static, since it is mounted into images that have no C++ library.
add_executable(bench_load EXCLUDE_FROM_ALL load.cc)
target_link_options(bench_load PRIVATE -static)
target_link_libraries(bench_load PRIVATE Threads::Threads)
