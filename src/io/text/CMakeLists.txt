target_sources(fringekit_io PRIVATE angles.cpp fields.cpp layout.cpp layout_table.cpp text_file.cpp)
