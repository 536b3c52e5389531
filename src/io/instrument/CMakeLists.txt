target_sources(fringekit_io PRIVATE beam_cube.cpp element_patterns.cpp field_beam.cpp fits_cube.cpp folder.cpp gain_table.cpp
               layout.cpp layout_columns.cpp layout_table.cpp number_table.cpp pointing_table.cpp stations.cpp
               steering_file.cpp table_text.cpp tables.cpp tec_cube.cpp)
