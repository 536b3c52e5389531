target_sources(fringekit_io PRIVATE canvas.cpp fits.cpp font.cpp graticule.cpp plot.cpp writer.cpp)
target_sources(fringekit_io PRIVATE beam_map.cpp chart.cpp overviews.cpp)
target_link_libraries(fringekit_io PRIVATE PkgConfig::FRINGEKIT_CFITSIO PkgConfig::FRINGEKIT_ERFA PNG::PNG)
