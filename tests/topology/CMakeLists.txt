dra_cpu_unit_test(topology_tests)

add_executable(topology_capture_tests captures/captures_test.cc)
target_link_libraries(topology_capture_tests PRIVATE
  dra_cpu_test_support Catch2::Catch2WithMain nlohmann_json::nlohmann_json)
add_dependencies(unit_tests topology_capture_tests)
add_test(NAME topology_capture_tests
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/captures/run
    ${PROJECT_SOURCE_DIR}/../shared/machines $<TARGET_FILE:topology_capture_tests>)
set_tests_properties(topology_capture_tests PROPERTIES LABELS unit TIMEOUT 600 SKIP_RETURN_CODE 77)

add_test(NAME topology_package_test
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DSANITIZE=${DRA_CPU_SANITIZE} -DGENERATOR=${CMAKE_GENERATOR}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)
set_tests_properties(topology_package_test PROPERTIES LABELS unit TIMEOUT 600)
