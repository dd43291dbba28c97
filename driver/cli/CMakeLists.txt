dra_cpu_library(dra_cpu_cli dra_cpu_daemon CLI11::CLI11)
