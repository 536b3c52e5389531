target_sources(fringekit_kernels PRIVATE checks.cpp)
