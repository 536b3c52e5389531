# Finding and reading the files needs no Kokkos. Each topic adds the checks of its own kinds to reference_tests.
add_library(fringekit_reference_files OBJECT file.cpp registry.cpp)
target_include_directories(fringekit_reference_files PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fringekit_reference_files PUBLIC GTest::gmock PRIVATE HDF5::HDF5)
target_compile_definitions(fringekit_reference_files PRIVATE FRINGEKIT_OWN_REFERENCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data")
fringekit_set_flags(fringekit_reference_files)

fringekit_add_test(reference_tests LIBRARIES fringekit_reference_files fringekit::io)
