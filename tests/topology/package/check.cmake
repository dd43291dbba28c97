# Installs the topology package from BUILD into a temporary folder, and there builds and runs a copy
# of the consumer in LANGUAGE: c++, c or go. A failure leaves the folder.
execute_process(COMMAND mktemp -d OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(expect device expected_status pattern)
  execute_process(COMMAND ${work}/build/device-mask ${work}/host ${device}
    OUTPUT_VARIABLE text RESULT_VARIABLE status)
  if(NOT status STREQUAL expected_status OR NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "for ${device}, the consumer in ${work} printed '${text}' and ended with ${status}")
  endif()
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --component topology --prefix ${work}/prefix)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/ DESTINATION ${work}/source)
file(MAKE_DIRECTORY ${work}/build)
set(ENV{PKG_CONFIG_PATH} ${work}/prefix/${LIBDIR}/pkgconfig)
if(LANGUAGE STREQUAL "c++")
  run(${CMAKE_COMMAND} -S source -B build -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${work}/prefix -DCMAKE_CXX_COMPILER=${COMPILER})
  run(${CMAKE_COMMAND} --build build)
elseif(LANGUAGE STREQUAL "c")
  run(sh -c "cc -std=c89 -pedantic -Wall -Werror -o build/device-mask source/device_mask.c \
    $(pkg-config --cflags --libs dra-cpu-topology)")
else()
  run(env CGO_ENABLED=1 GOCACHE=${work}/go-cache GOPATH=${work}/go GOPROXY=off
    go build -o build/device-mask source/device_mask.go)
endif()

foreach(cpu RANGE 7)
  file(WRITE ${work}/host/sys/devices/system/cpu/cpu${cpu}/online "1\n")
endforeach()
file(WRITE ${work}/host/sys/bus/pci/devices/0000:41:00.0/local_cpulist "2-3\n")
expect(0000:41:00.0 0 "^0x0C$")
expect(0000:42:00.0 1 "there is no PCI device 0000:42:00.0")
file(REMOVE_RECURSE ${work})
