pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
dra_cpu_library(dra_cpu_enforce dra_cpu_runtime ONLY *.cc *.h threads/*.cc)
dra_cpu_library(dra_cpu_host dra_cpu_enforce PkgConfig::systemd ONLY host/*.cc)
