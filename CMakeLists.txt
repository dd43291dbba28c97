cmake_minimum_required(VERSION 3.25)
project(dra-cpu VERSION 0.3.0 LANGUAGES C CXX)

option(DRA_CPU_TESTS "Build the tests" ON)
option(DRA_CPU_WERROR "Treat compiler warnings as errors" OFF)
# Most of a file's compile time goes on library headers, so each folder is compiled as one file.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(DRA_CPU_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initializers leave fields at their defaults on purpose. GCC 12 sees uninitialized reads
# in Abseil's unions that are not there.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
  $<$<CXX_COMPILER_ID:Clang>:-Werror=thread-safety>
  -ffunction-sections -fdata-sections -fstack-protector-strong
  $<$<BOOL:${DRA_CPU_WERROR}>:-Werror>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,relro,-z,now)
if(DRA_CPU_SANITIZE)
  add_compile_options(-fsanitize=${DRA_CPU_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${DRA_CPU_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# Abseil, protobuf, gRPC and yaml-cpp are linked statically: as some fifty shared
# libraries they would double the image and add a third to the daemon's memory.
get_directory_property(imported_targets IMPORTED_TARGETS)
list(FILTER imported_targets INCLUDE REGEX "^absl::|^yaml-cpp$")
foreach(target IN LISTS imported_targets)
  get_target_property(shared ${target} IMPORTED_LOCATION_NONE)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" static "${shared}")
  if(EXISTS "${static}")
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_NONE ${static})
  endif()
endforeach()

# Makes the current folder's sources a library. Further arguments are the libraries it uses.
# With ONLY it takes just those files, and leaves the rest to the folder's next library. That is how
# the kubectl plugin gets parts of a folder without the shared libraries that the rest needs.
function(dra_cpu_library name)
  cmake_parse_arguments(ARG "" "" ONLY ${ARGN})
  if(NOT ARG_ONLY)
    set(ARG_ONLY *.cc *.h)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_ONLY})
  get_directory_property(taken DRA_CPU_TAKEN_SOURCES)
  list(REMOVE_ITEM sources ${taken})
  set_property(DIRECTORY APPEND PROPERTY DRA_CPU_TAKEN_SOURCES ${sources})
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARG_UNPARSED_ARGUMENTS})
endfunction()

add_subdirectory(topology)
add_subdirectory(allocator)
add_subdirectory(cdi)
add_subdirectory(proto)
add_subdirectory(driver)

if(DRA_CPU_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
