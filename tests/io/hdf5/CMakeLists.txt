fringekit_add_test(hdf5_tests HOST SOURCES beam_test.cpp both_formats_test.cpp restart_test.cpp uvh5_reader_test.cpp uvh5_writer_test.cpp
                   LIBRARIES fringekit::io HDF5::HDF5)
target_compile_definitions(hdf5_tests PRIVATE $<$<BOOL:${FRINGEKIT_CASACORE}>:FRINGEKIT_CASACORE>)
