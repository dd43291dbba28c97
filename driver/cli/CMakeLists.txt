dra_cpu_library(dra_cpu_cli_workstation dra_cpu_cluster CLI11::CLI11
  ONLY command.cc completion.cc parser.cc print/*.cc cluster/*.cc)
target_compile_definitions(dra_cpu_cli_workstation PRIVATE DRA_CPU_VERSION="${PROJECT_VERSION}")
dra_cpu_library(dra_cpu_cli dra_cpu_cli_workstation dra_cpu_daemon ONLY app.cc node/*.cc)
