find_package(PNG REQUIRED)
pkg_check_modules(CFITSIO REQUIRED IMPORTED_TARGET cfitsio)
target_sources(fringekit_io PRIVATE canvas.cpp fits.cpp font.cpp graticule.cpp plot.cpp writer.cpp)
target_link_libraries(fringekit_io PRIVATE PkgConfig::CFITSIO PkgConfig::ERFA PNG::PNG)
