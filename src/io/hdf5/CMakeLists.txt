target_sources(fringekit_io PRIVATE file.cpp library.cpp overlay.cpp update.cpp)
target_link_libraries(fringekit_io PRIVATE HDF5::HDF5 fringekit_dependency::lzf)
