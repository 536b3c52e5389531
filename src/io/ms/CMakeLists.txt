if(NOT FRINGEKIT_CASACORE)
  target_sources(fringekit_io PRIVATE absent.cpp)
  return()
endif()

# Debian's casacore has neither a CMake package nor a pkg-config file.
find_path(CASACORE_INCLUDE_DIR casacore/ms/MeasurementSets/MeasurementSet.h)
if(NOT CASACORE_INCLUDE_DIR)
  message(FATAL_ERROR "casacore was not found. Install it, or do without Measurement Sets: -DFRINGEKIT_CASACORE=OFF")
endif()
foreach(part IN ITEMS ms tables casa)
  find_library(CASACORE_${part}_LIBRARY casa_${part} HINTS ${CASACORE_INCLUDE_DIR}/../lib REQUIRED)
  target_link_libraries(fringekit_io PRIVATE ${CASACORE_${part}_LIBRARY})
endforeach()

# The headers of casacore 3.5 use parts of std::allocator that C++20 removed.
add_library(fringekit_ms OBJECT main_table.cpp subtables.cpp writer.cpp)
set_target_properties(fringekit_ms PROPERTIES CXX_STANDARD 17)
target_include_directories(fringekit_ms PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(fringekit_ms SYSTEM PRIVATE ${CASACORE_INCLUDE_DIR})
target_link_libraries(fringekit_ms PRIVATE fmt::fmt)
# Its Array::takeStorage copies an empty allocator through a null pointer, which would stop a sanitized run.
target_compile_options(fringekit_ms PRIVATE -fno-sanitize=null)
fringekit_warnings(fringekit_ms)
target_sources(fringekit_io PRIVATE $<TARGET_OBJECTS:fringekit_ms>)
