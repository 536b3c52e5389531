target_sources(fringekit_io PRIVATE angles.cpp fields.cpp heading.cpp layout.cpp layout_columns.cpp layout_table.cpp
               leading_lines.cpp text_file.cpp units.cpp)
