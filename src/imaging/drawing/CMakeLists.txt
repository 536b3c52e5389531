target_sources(fringekit_kernels PRIVATE drawer.cpp drawing_kernel.cpp)
