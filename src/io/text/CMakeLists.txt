target_sources(fringekit_io PRIVATE angles.cpp fields.cpp heading.cpp layout.cpp layout_table.cpp text_file.cpp
               units.cpp)
