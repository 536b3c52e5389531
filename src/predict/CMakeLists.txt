target_sources(fringekit_kernels PRIVATE antennas.cpp rows.cpp)
