target_sources(fringekit_io PRIVATE angles.cpp fields.cpp heading.cpp leading_lines.cpp text_file.cpp units.cpp)
