dra_cpu_library(dra_cpu_base dra_cpu_cdi spdlog::spdlog yaml-cpp Threads::Threads)
