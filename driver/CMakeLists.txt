# Each folder uses only those listed before it.
foreach(folder base config api state claims slices kubelet runtime daemon cli exec)
  add_subdirectory(${folder})
endforeach()

add_executable(dra-cpu main.cc)
target_link_libraries(dra-cpu PRIVATE dra_cpu_cli)
set_target_properties(dra-cpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS dra-cpu)
add_dependencies(dra-cpu dra-cpu-exec)  # The daemon hands it to containers.

# kubectl runs a program called kubectl-dra_cpu for `kubectl dra-cpu`.
file(CREATE_LINK dra-cpu ${PROJECT_BINARY_DIR}/kubectl-dra_cpu SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-dra_cpu TYPE BIN)

# Installs the completion script that the program prints for `shell`.
function(dra_cpu_completion shell folder name)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:dra-cpu>\" completion ${shell}
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()

dra_cpu_completion(bash bash-completion/completions dra-cpu)
dra_cpu_completion(zsh zsh/site-functions _dra-cpu)
dra_cpu_completion(fish fish/vendor_completions.d dra-cpu.fish)
