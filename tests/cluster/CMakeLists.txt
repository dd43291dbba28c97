add_subdirectory(harness)
add_subdirectory(noise)
add_subdirectory(stand_in_driver)

# Makes the sources in `folder` one test program, which CTest runs in a rig of its own, under the
# label `folder`. Further arguments are the rig's options.
function(dra_cpu_cluster_test folder)
  set(program ${folder}_cluster_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE dra_cpu_cluster_harness Catch2::Catch2WithMain)

  string(SHA1 build_id ${PROJECT_BINARY_DIR})
  string(SUBSTRING ${build_id} 0 6 build_id)
  set(fixture ${CMAKE_CURRENT_SOURCE_DIR}/fixture)
  set(arguments ${folder}-${build_id} ${PROJECT_BINARY_DIR} $<TARGET_FILE:${program}> ${ARGN})
  add_test(NAME ${folder}_up COMMAND ${fixture} up ${arguments})
  add_test(NAME ${program} COMMAND ${fixture} test ${arguments})
  add_test(NAME ${folder}_down COMMAND ${fixture} down ${arguments})
  set_tests_properties(${folder}_up PROPERTIES FIXTURES_SETUP ${folder})
  set_tests_properties(${program} PROPERTIES FIXTURES_REQUIRED ${folder})
  set_tests_properties(${folder}_down PROPERTIES FIXTURES_CLEANUP ${folder})
  set_tests_properties(${folder}_up ${program} ${folder}_down PROPERTIES
    LABELS ${folder} SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 2700)
endfunction()

dra_cpu_cluster_test(native)
target_link_libraries(native_cluster_tests PRIVATE dra_cpu_test_node)
add_dependencies(native_cluster_tests list_pod_resources)
target_compile_definitions(native_cluster_tests PRIVATE
  DRA_CPU_LIST_POD_RESOURCES="$<TARGET_FILE:list_pod_resources>")
dra_cpu_cluster_test(numa --numa --systemd --kernel trixie --memoryless 3 --isolated 14-15)
add_dependencies(numa_cluster_tests noise_load stand_in_driver stand_in_device_plugin)
target_compile_definitions(numa_cluster_tests PRIVATE
  DRA_CPU_STAND_IN_DEVICE_PLUGIN="$<TARGET_FILE:stand_in_device_plugin>"
  DRA_CPU_NOISE_LOAD="$<TARGET_FILE:noise_load>"
  DRA_CPU_STAND_IN_DRIVER="$<TARGET_FILE:stand_in_driver>")

if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT DRA_CPU_SANITIZE)
  add_test(NAME image COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-image ${PROJECT_BINARY_DIR})
  set_tests_properties(image PROPERTIES LABELS unit)
endif()
