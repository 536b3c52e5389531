target_sources(fringekit_kernels PRIVATE antennas.cpp channel_sums.cpp gradient.cpp rows.cpp)
