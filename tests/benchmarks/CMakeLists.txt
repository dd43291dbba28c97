# Each folder is one benchmark program, built only on request.
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -O2")
file(GLOB benchmarks CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file IN LISTS benchmarks)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
