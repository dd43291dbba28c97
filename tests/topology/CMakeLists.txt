dra_cpu_unit_test(topology_tests)

add_executable(topology_capture_tests captures/captures_test.cc)
target_link_libraries(topology_capture_tests PRIVATE
  dra_cpu_test_support Catch2::Catch2WithMain nlohmann_json::nlohmann_json)
add_dependencies(unit_tests topology_capture_tests)
add_test(NAME topology_capture_tests
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/captures/run
    ${PROJECT_SOURCE_DIR}/../shared/machines $<TARGET_FILE:topology_capture_tests>)
set_tests_properties(topology_capture_tests PROPERTIES LABELS unit TIMEOUT 600 SKIP_RETURN_CODE 77)

# A sanitized or foreign library could not be linked as the documentation says.
if(NOT DRA_CPU_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  foreach(language c++ c go)
    set(name "topology_package_test: ${language}")
    add_test(NAME ${name}
      COMMAND ${CMAKE_COMMAND} -DLANGUAGE=${language} -DBUILD=${PROJECT_BINARY_DIR}
        -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DGENERATOR=${CMAKE_GENERATOR}
        -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 600)
  endforeach()
endif()
