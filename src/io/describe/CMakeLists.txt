target_sources(fringekit_io PRIVATE file_kind.cpp)
