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
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/dra-cpu)
install(FILES cpu_set.h locality.h machine.h numa.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/dra-cpu/topology COMPONENT topology)
install(EXPORT dra-cpu-topology-targets NAMESPACE dra-cpu::
  DESTINATION ${package_dir} COMPONENT topology)
install(FILES dra-cpu-topology-config.cmake ${version_file}
  DESTINATION ${package_dir} COMPONENT topology)

# The pkg-config package, for C and Go. It names Abseil's libraries itself, since cgo refuses the
# linker options in Abseil's own files. It prefers the static ones, which a driver's image can lack.
pkg_check_modules(abseil REQUIRED absl_statusor absl_str_format absl_strings)
list(TRANSFORM abseil_LIBRARY_DIRS PREPEND -L OUTPUT_VARIABLE pc_abseil)
foreach(name file IN ZIP_LISTS abseil_LIBRARIES abseil_LINK_LIBRARIES)
  cmake_path(REPLACE_EXTENSION file .a)
  if(name MATCHES "^absl_" AND EXISTS ${file})
    list(APPEND pc_abseil -l:lib${name}.a)
  elseif(name MATCHES "^absl_")
    list(APPEND pc_abseil -l${name})
  endif()
endforeach()
list(JOIN pc_abseil " " pc_abseil)
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(dra-cpu-topology.pc.in dra-cpu-topology.pc @ONLY)
install(FILES mask.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/dra-cpu COMPONENT topology)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dra-cpu-topology.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT topology)
