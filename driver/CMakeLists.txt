# Each folder uses only those listed before it.
foreach(folder base config api state claims slices kubelet runtime daemon cli exec)
  add_subdirectory(${folder})
endforeach()

add_executable(dra-cpu main.cc)
target_link_libraries(dra-cpu PRIVATE dra_cpu_cli)
set_target_properties(dra-cpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS dra-cpu)
