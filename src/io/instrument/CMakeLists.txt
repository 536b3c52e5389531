target_sources(fringekit_io PRIVATE field_beam.cpp fits_cube.cpp fits_file.cpp fits_grid.cpp fits_wcs.cpp folder.cpp
               gain_table.cpp kind.cpp number_table.cpp pointing_table.cpp stations.cpp table_text.cpp tables.cpp)
target_link_libraries(fringekit_io PRIVATE PkgConfig::FRINGEKIT_WCSLIB)
