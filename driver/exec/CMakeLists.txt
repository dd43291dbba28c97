# A program for images that hold nothing else. Sanitizers cannot be linked statically.
function(dra_cpu_static_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -fno-sanitize=all -fno-exceptions)
  target_link_options(${name} PRIVATE -fno-sanitize=all -static -s)
endfunction()

dra_cpu_static_program(dra-cpu-exec main.cc)
target_include_directories(dra-cpu-exec PRIVATE ${PROJECT_SOURCE_DIR} )

set_target_properties(dra-cpu-exec PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS dra-cpu-exec)
