target_sources(fringekit_kernels PRIVATE checks.cpp interrupt.cpp large_pages.cpp)
