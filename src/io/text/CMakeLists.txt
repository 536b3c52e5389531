target_sources(fringekit_io PRIVATE angles.cpp closest_word.cpp fields.cpp heading.cpp leading_lines.cpp quantities.cpp
               text_file.cpp times.cpp units.cpp)
