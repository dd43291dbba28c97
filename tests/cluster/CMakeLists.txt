add_subdirectory(harness)
add_subdirectory(noise)
add_subdirectory(stand_in_driver)

# How many native rigs run side by side. Their tests mostly wait, and each takes about 1.2 GiB.
set(native_rigs 4)
set(numa_rigs 1)

# Makes the sources in `folder` one test program, with the label `folder`. CTest runs each case on
# whichever of the folder's rigs is free. Further arguments are the rigs' options.
function(dra_cpu_cluster_test folder)
  set(program ${folder}_cluster_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE dra_cpu_cluster_harness Catch2::Catch2WithMain)
  add_dependencies(${program} dra-cpu dra-cpu-exec dra-cpu-plugin)

  string(SHA1 build_id ${PROJECT_BINARY_DIR})
  string(SUBSTRING ${build_id} 0 6 build_id)
  set(fixture ${CMAKE_CURRENT_SOURCE_DIR}/fixture)
  set(arguments ${folder}-${build_id} ${${folder}_rigs} ${PROJECT_BINARY_DIR} ${ARGN})
  add_test(NAME ${folder}_up COMMAND ${fixture} up ${arguments})
  add_test(NAME ${folder}_down COMMAND ${fixture} down ${arguments})
  set_tests_properties(${folder}_up PROPERTIES FIXTURES_SETUP ${folder})
  set_tests_properties(${folder}_down PROPERTIES FIXTURES_CLEANUP ${folder})
  set_tests_properties(${folder}_up ${folder}_down PROPERTIES
    LABELS ${folder} SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 2700)
  dra_cpu_add_cases(${program} ${folder} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}
    LAUNCHER ${fixture} test ${arguments} --
    PROPERTIES FIXTURES_REQUIRED ${folder} RESOURCE_GROUPS ${folder}:1 TIMEOUT 2700)

  set(rigs "")
  foreach(number RANGE 1 ${${folder}_rigs})
    list(APPEND rigs "{\"id\": \"${number}\"}")
  endforeach()
  list(JOIN rigs ", " rigs)
  string(JSON resources SET "${resources}" local 0 ${folder} "[${rigs}]")
  set(resources "${resources}" PARENT_SCOPE)
endfunction()

set(resources [[{"version": {"major": 1, "minor": 0}, "local": [{}]}]])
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
set(CTEST_RESOURCE_SPEC_FILE ${CMAKE_CURRENT_BINARY_DIR}/rigs.json)
file(WRITE ${CTEST_RESOURCE_SPEC_FILE} "${resources}")

if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT DRA_CPU_SANITIZE)
  add_test(NAME image COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-image ${PROJECT_BINARY_DIR})
  set_tests_properties(image PROPERTIES LABELS unit)
endif()
