fringekit_add_test(hdf5_tests HOST SOURCES beam_test.cpp uvh5_reader_test.cpp uvh5_writer_test.cpp
                   LIBRARIES fringekit::io HDF5::HDF5)
