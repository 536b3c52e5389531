target_sources(fringekit_io PRIVATE headers.cpp model_column.cpp visibilities.cpp)
