find_package(nlohmann_json REQUIRED)
set(beam_cube FRINGEKIT_BEAM_CUBE="${PROJECT_SOURCE_DIR}/tests/reference/data/beam_cube_corr2x2.h5")
fringekit_add_test(configuration_tests HOST SOURCES configuration_test.cpp oskar_test.cpp
                   LIBRARIES fringekit::io fmt::fmt)
target_compile_definitions(configuration_tests PRIVATE ${beam_cube})

fringekit_add_test(cli_tests HOST SOURCES crashes_test.cpp process.cpp program_test.cpp quantities_test.cpp
                   LIBRARIES fringekit_commands nlohmann_json::nlohmann_json HDF5::HDF5)
target_compile_definitions(cli_tests PRIVATE FRINGEKIT_PROGRAM="$<TARGET_FILE:fringekit_cli>" ${beam_cube})
add_dependencies(cli_tests fringekit_cli)

# It holds no Kokkos, so it is compiled apart from the files that do.
add_library(fringekit_observation_checks OBJECT reference.cpp)
target_link_libraries(fringekit_observation_checks PRIVATE fringekit_reference_files fringekit_commands)
fringekit_set_flags(fringekit_observation_checks)
target_link_libraries(reference_tests PRIVATE fringekit_observation_checks fringekit_commands)
