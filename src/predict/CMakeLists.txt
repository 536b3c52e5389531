target_sources(fringekit_kernels PRIVATE antennas.cpp channel_sums.cpp rows.cpp)
