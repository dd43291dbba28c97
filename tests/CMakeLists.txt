find_package(Catch2 REQUIRED)

# Optimizing the tests would take longer than running them.
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -O0")

# Only the fuzzers need the coverage counters, which would slow the other tests by half.
add_subdirectory(fuzz)
if(DRA_CPU_SANITIZE MATCHES "fuzzer-no-link")
  add_compile_options(-fno-sanitize=fuzzer-no-link)
endif()

add_subdirectory(support)
add_custom_target(unit_tests)

# tests/run reads this, to build only the programs that a filter can match.
set(program_list ${CMAKE_CURRENT_BINARY_DIR}/programs.txt)
file(WRITE ${program_list} "")

# Makes each case of a Catch2 program a test named "TARGET: CASE". `folder` holds its sources.
# Further arguments are a LAUNCHER to run each case through, and PROPERTIES for each.
function(dra_cpu_add_cases target label folder)
  cmake_parse_arguments(ARG "" "" "LAUNCHER;PROPERTIES" ${ARGN})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "include([[${PROJECT_SOURCE_DIR}/tests/support/cases.cmake]])
add_cases(${target} [[$<TARGET_FILE:${target}>]] EMULATOR [[${CMAKE_CROSSCOMPILING_EMULATOR}]]
  LAUNCHER [[${ARG_LAUNCHER}]] PROPERTIES LABELS ${label} [[${ARG_PROPERTIES}]])\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
  file(APPEND ${program_list} "${label} ${target} ${folder}\n")
endfunction()

# Makes the current folder's sources one test program. Further arguments are the libraries it uses.
function(dra_cpu_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE dra_cpu_test_support Catch2::Catch2WithMain ${ARGN})
  add_dependencies(unit_tests ${name})
  dra_cpu_add_cases(${name} unit ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

# Tests mirror the source folders.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt driver/*/CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/(fuzz|support)/CMakeLists.txt$")
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
