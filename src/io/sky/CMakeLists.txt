target_sources(fringekit_io PRIVATE component_columns.cpp component_list.cpp read.cpp)
