target_sources(fringekit_io PRIVATE angles.cpp component_columns.cpp component_list.cpp fields.cpp layout.cpp
               layout_table.cpp sky.cpp text_file.cpp)
