target_sources(fringekit_io PRIVATE collector.cpp component_columns.cpp component_list.cpp component_row.cpp
               component_spectrum.cpp fixed_columns.cpp healpix.cpp hyperdrive.cpp read.cpp skyh5.cpp table.cpp
               tigger.cpp yaml_stream.cpp)
target_link_libraries(fringekit_io PRIVATE PkgConfig::FRINGEKIT_ERFA PkgConfig::FRINGEKIT_YAML)
