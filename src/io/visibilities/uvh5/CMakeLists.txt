target_sources(fringekit_io PRIVATE updated_uvh5.cpp uvh5_catalogue.cpp uvh5_header.cpp uvh5_new_header.cpp
               uvh5_reader.cpp uvh5_writer.cpp)
target_link_libraries(fringekit_io PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
