find_package(Catch2 REQUIRED)

# Optimizing the tests would take longer than running them.
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -O0")

add_subdirectory(support)
add_custom_target(unit_tests)

# Makes the current folder's sources one test program. Further arguments are the libraries it uses.
function(dra_cpu_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE dra_cpu_test_support Catch2::Catch2WithMain ${ARGN})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 600)
endfunction()

# Tests mirror the source folders.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt driver/*/CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/support/CMakeLists.txt$")
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
