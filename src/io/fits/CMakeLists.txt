target_sources(fringekit_io PRIVATE fits_file.cpp fits_grid.cpp fits_wcs.cpp image_file.cpp image_model.cpp
               image_planes.cpp)
target_link_libraries(fringekit_io PRIVATE PkgConfig::FRINGEKIT_CFITSIO PkgConfig::FRINGEKIT_ERFA PkgConfig::FRINGEKIT_WCSLIB)
