target_sources(fringekit_kernels PRIVATE jump.cpp seed.cpp)
