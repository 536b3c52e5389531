fringekit_add_test(sky_tests HOST LIBRARIES fringekit::io HDF5::HDF5 PkgConfig::FRINGEKIT_CFITSIO fmt::fmt
                   SOURCES component_list_test.cpp headed_table_test.cpp hyperdrive_test.cpp large_sky_test.cpp
                           mutation_test.cpp oskar_test.cpp skyh5_test.cpp slips_test.cpp tigger_test.cpp)
target_compile_definitions(sky_tests PRIVATE FRINGEKIT_SKY_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
