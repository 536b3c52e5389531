target_sources(fringekit_io PRIVATE crash_report.cpp headers.cpp image_model.cpp noise_weights.cpp output.cpp restart.cpp
               visibilities.cpp
               visibility_writer.cpp)
target_sources(fringekit_io PRIVATE column_meaning.cpp coordinates.cpp other_formats.cpp telescopes.cpp)
target_sources(fringekit_io PRIVATE fingerprint.cpp part_choice.cpp)
