# Installs the topology package from BUILD into WORK, and builds and runs a consumer against it.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(SANITIZE)
  set(flags -fsanitize=${SANITIZE})
endif()
file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --component topology --prefix ${WORK}/prefix)
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${WORK}/build -G ${GENERATOR}
  -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${flags})
run(${CMAKE_COMMAND} --build ${WORK}/build)

foreach(cpu RANGE 7)
  file(WRITE ${WORK}/host/sys/devices/system/cpu/cpu${cpu}/online "1\n")
endforeach()
file(WRITE ${WORK}/host/sys/bus/pci/devices/0000:41:00.0/local_cpulist "2-3\n")
execute_process(COMMAND ${WORK}/build/device-mask ${WORK}/host 0000:41:00.0 OUTPUT_VARIABLE mask)
if(NOT mask STREQUAL "0x0C")
  message(FATAL_ERROR "the consumer printed '${mask}' instead of 0x0C")
endif()
