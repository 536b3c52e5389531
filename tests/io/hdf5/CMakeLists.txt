fringekit_add_test(hdf5_tests HOST SOURCES beam_test.cpp both_formats_test.cpp restart_test.cpp solutions_test.cpp
                   uvh5_reader_test.cpp uvh5_writer_test.cpp
                   LIBRARIES fringekit::io HDF5::HDF5)
target_compile_definitions(hdf5_tests PRIVATE $<$<BOOL:${FRINGEKIT_CASACORE}>:FRINGEKIT_CASACORE>)

# Every later release must be able to resume this sample, so it is never made again.
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/data/stopped_v1.tar.gz DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(hdf5_tests PRIVATE FRINGEKIT_STOPPED_V1="${CMAKE_CURRENT_BINARY_DIR}/stopped_v1")
