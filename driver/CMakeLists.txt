# Each folder uses only those listed before it.
foreach(folder base model config api ledger plan runtime enforce usage status publish prepare migrate
    cluster daemon cli exec)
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

# The plugin on its own, for packages.
add_executable(dra-cpu-plugin plugin_main.cc)
target_link_libraries(dra-cpu-plugin PRIVATE dra_cpu_cli_workstation)
target_link_options(dra-cpu-plugin PRIVATE -static-libstdc++ -static-libgcc -s)
set_target_properties(dra-cpu-plugin PROPERTIES
  OUTPUT_NAME kubectl-dra_cpu RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugin)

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
