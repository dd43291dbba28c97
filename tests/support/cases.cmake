# CTest reads this when it starts, and asks each Catch2 program for its cases. Catch2's own module
# cannot turn tags into properties, nor take a filter for one run.
cmake_policy(VERSION 3.25)
set(run_case ${CMAKE_CURRENT_LIST_DIR}/run-case)

# Sets `out` to the names of the cases that match a Catch2 test specification, one on each line.
function(list_cases out program specification)
  execute_process(COMMAND ${program} --list-test-names-only "${specification}"
    OUTPUT_VARIABLE names ERROR_VARIABLE errors RESULT_VARIABLE count)
  if(NOT count MATCHES "^[0-9]+$" OR (names STREQUAL "" AND NOT count EQUAL 0))
    message(FATAL_ERROR "${program} cannot list its cases: ${count}\n${errors}")
  endif()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# Adds the test "TARGET: CASE" for each case, or each that matches $DRA_CPU_TEST_FILTER.
function(add_cases target file)
  cmake_parse_arguments(ARG "" "" "EMULATOR;LAUNCHER;PROPERTIES" ${ARGN})
  if(NOT EXISTS ${file})
    add_test("${target}: not built" ${file})
    set_tests_properties("${target}: not built" PROPERTIES ${ARG_PROPERTIES})
    return()
  endif()
  set(filter "$ENV{DRA_CPU_TEST_FILTER}")
  if(filter STREQUAL "")
    set(filter "~[.]")
  endif()
  set(program ${ARG_EMULATOR} ${file})
  list_cases(names "${program}" "${filter}")
  list_cases(alone "${program}" "[alone]")
  list_cases(long "${program}" "[long]")

  # A name may have a semicolon or a bracket, so the names cannot be a list.
  while(names MATCHES "^([^\n]+)\n(.*)")
    set(name "${CMAKE_MATCH_1}")
    set(names "${CMAKE_MATCH_2}")
    string(REGEX REPLACE "[][,\"~\\]" "\\\\\\0" escaped "${name}")
    add_test("${target}: ${name}" ${ARG_LAUNCHER} ${run_case} ${program} --warn NoTests "\"${escaped}\"")

    # CTest starts the costliest first.
    set(order COST 2)
    string(FIND "\n${long}" "\n${name}\n" position)
    if(position GREATER -1)
      set(order COST 3)
    endif()
    string(FIND "\n${alone}" "\n${name}\n" position)
    if(position GREATER -1)
      set(order COST 1 RUN_SERIAL ON)
    endif()
    set_tests_properties("${target}: ${name}" PROPERTIES SKIP_RETURN_CODE 77 ${order} ${ARG_PROPERTIES})
  endwhile()
endfunction()
