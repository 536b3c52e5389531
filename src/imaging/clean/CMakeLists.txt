target_sources(fringekit_kernels PRIVATE cleaner.cpp convolver.cpp peak_list.cpp scales.cpp spectral_fit.cpp stopping.cpp)
