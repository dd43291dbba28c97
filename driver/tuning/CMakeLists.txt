pkg_check_modules(systemd REQUIRED libsystemd)  # For its headers: it is loaded when needed.
dra_cpu_library(dra_cpu_tuning dra_cpu_enforce ${CMAKE_DL_LIBS})
