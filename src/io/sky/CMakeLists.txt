target_sources(fringekit_io PRIVATE catalogues.cpp collector.cpp column_names.cpp comments.cpp component_columns.cpp
               component_list.cpp component_row.cpp component_shape.cpp component_spectrum.cpp fits_table.cpp
               fixed_columns.cpp frames.cpp headed_table.cpp healpix.cpp hyperdrive.cpp other_formats.cpp pieces.cpp read.cpp
               repeats.cpp skyh5.cpp table.cpp tigger.cpp yaml_stream.cpp)
target_link_libraries(fringekit_io PRIVATE PkgConfig::FRINGEKIT_ERFA PkgConfig::FRINGEKIT_YAML)
target_sources(fringekit_io PRIVATE healpix_map.cpp image_map.cpp map_files.cpp map_sources.cpp map_unit.cpp
               oskar_map.cpp)
