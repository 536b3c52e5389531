target_sources(fringekit_kernels PRIVATE checks.cpp large_pages.cpp)
