target_sources(fringekit_kernels PRIVATE bessel.cpp checks.cpp interrupt.cpp large_pages.cpp)
