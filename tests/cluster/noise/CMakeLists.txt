add_executable(noise_load load.cc)
