target_sources(fringekit_kernels PRIVATE array_factor.cpp cube.cpp element_groups.cpp turned_dipoles.cpp)
