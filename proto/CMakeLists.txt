find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
find_library(PROTOBUF_ARCHIVE libprotobuf.a REQUIRED)

# gRPC's CMake targets are shared only, and pkg-config leaves out some of its archives. The kubelet's
# sockets are plaintext, so the build without TLS will do.
pkg_check_modules(grpc REQUIRED grpc++_unsecure)
set(grpc_archives ${grpc_STATIC_LIBRARIES} address_sorting re2 upb cares protobuf z)
list(REMOVE_ITEM grpc_archives ssl crypto dl pthread m rt)
list(REMOVE_DUPLICATES grpc_archives)
list(TRANSFORM grpc_archives REPLACE "(.+)" "-l:lib\\1.a")
list(JOIN grpc_archives "," grpc_archives)

# Makes a library of the code generated from MESSAGES and SERVICES, included as "proto/NAME.pb.h".
function(dra_cpu_proto_library name)
  cmake_parse_arguments(ARG "" "" "MESSAGES;SERVICES" ${ARGN})
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  foreach(stem IN LISTS ARG_MESSAGES ARG_SERVICES)
    set(outputs ${out}/proto/${stem}.pb.cc ${out}/proto/${stem}.pb.h)
    set(flags --cpp_out=${out})
    if(stem IN_LIST ARG_SERVICES)
      list(APPEND outputs ${out}/proto/${stem}.grpc.pb.cc ${out}/proto/${stem}.grpc.pb.h)
      list(APPEND flags --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${stem}.proto
      COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR} ${flags} ${CMAKE_CURRENT_SOURCE_DIR}/${stem}.proto)
    list(APPEND sources ${outputs})
  endforeach()
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)  # Generated files share local names.
  target_include_directories(${name} SYSTEM PUBLIC ${out})
  target_compile_options(${name} PRIVATE -w)
  target_link_libraries(${name} PUBLIC ${PROTOBUF_ARCHIVE} Threads::Threads)
endfunction()

add_library(dra_cpu_grpc INTERFACE)
target_link_libraries(dra_cpu_grpc INTERFACE
  "-Wl,--start-group,${grpc_archives},--end-group" OpenSSL::Crypto ${CMAKE_DL_LIBS})

dra_cpu_proto_library(dra_cpu_claim_proto MESSAGES resource_claim)
dra_cpu_proto_library(dra_cpu_nri_proto MESSAGES nri ttrpc)

dra_cpu_proto_library(dra_cpu_cri_proto SERVICES cri)
target_link_libraries(dra_cpu_cri_proto PUBLIC dra_cpu_grpc)

dra_cpu_proto_library(dra_cpu_kubelet_proto SERVICES registration dra health_v1 health_v1alpha1 pod_resources)
target_link_libraries(dra_cpu_kubelet_proto PUBLIC dra_cpu_grpc)

if(DRA_CPU_TESTS)
  dra_cpu_proto_library(dra_cpu_device_plugin_proto SERVICES device_plugin)
  target_link_libraries(dra_cpu_device_plugin_proto PUBLIC dra_cpu_grpc)
endif()
