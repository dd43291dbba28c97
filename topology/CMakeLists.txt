dra_cpu_library(dra_cpu_topology
  absl::inlined_vector absl::status absl::statusor absl::str_format absl::strings)
add_library(dra-cpu::topology ALIAS dra_cpu_topology)
set_target_properties(dra_cpu_topology PROPERTIES
  EXPORT_NAME topology POSITION_INDEPENDENT_CODE ON)
target_compile_features(dra_cpu_topology PUBLIC cxx_std_20)

# The CMake package with which other drivers compute the same masks.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dra-cpu-topology)
set(version_file ${CMAKE_CURRENT_BINARY_DIR}/dra-cpu-topology-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)

install(TARGETS dra_cpu_topology EXPORT dra-cpu-topology-targets
  ARCHIVE COMPONENT topology
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/dra-cpu)
install(FILES cpu_set.h locality.h machine.h numa.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/dra-cpu/topology COMPONENT topology)
install(EXPORT dra-cpu-topology-targets NAMESPACE dra-cpu::
  DESTINATION ${package_dir} COMPONENT topology)
install(FILES dra-cpu-topology-config.cmake ${version_file}
  DESTINATION ${package_dir} COMPONENT topology)
