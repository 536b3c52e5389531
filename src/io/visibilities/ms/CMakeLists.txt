if(NOT FRINGEKIT_CASACORE)
  target_sources(fringekit_io PRIVATE absent.cpp)
  return()
endif()

target_link_libraries(fringekit_io PRIVATE fringekit_dependency::casacore)

# The headers of casacore 3.5 use parts of std::allocator that C++20 removed.
add_library(fringekit_ms OBJECT main_table.cpp new_subtables.cpp subtables.cpp update.cpp updated_table.cpp virtual_model.cpp writer.cpp)
set_target_properties(fringekit_ms PROPERTIES CXX_STANDARD 17)
target_sources(fringekit_ms PRIVATE directions.cpp feeds.cpp tiled_column.cpp)
target_include_directories(fringekit_ms PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_ms PRIVATE fringekit_dependency::casacore fmt::fmt)
# Its Array::takeStorage copies an empty allocator through a null pointer, which would stop a sanitized run.
# Unless that copy is inlined, the linker may take it from an object that does check.
target_compile_options(fringekit_ms PRIVATE -fno-sanitize=null $<$<CONFIG:Sanitize>:-O1>)
fringekit_set_flags(fringekit_ms)
target_sources(fringekit_io PRIVATE $<TARGET_OBJECTS:fringekit_ms>)
