target_sources(fringekit_io PRIVATE collector.cpp component_columns.cpp component_list.cpp component_row.cpp
               component_spectrum.cpp fixed_columns.cpp read.cpp table.cpp)
