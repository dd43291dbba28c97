dra_cpu_static_program(exec_probe probe/probe.cc)

dra_cpu_unit_test(exec_tests)
add_dependencies(exec_tests dra-cpu-exec exec_probe)
target_compile_definitions(exec_tests PRIVATE
  LAUNCHER="$<TARGET_FILE:dra-cpu-exec>" PROBE="$<TARGET_FILE:exec_probe>")
