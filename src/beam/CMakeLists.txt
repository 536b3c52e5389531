target_sources(fringekit_kernels PRIVATE cube.cpp)
