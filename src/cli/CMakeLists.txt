find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

# The readers of settings link no Kokkos, so the fuzzer can drive them.
file(GLOB configuration_sources ../io/config/*.cpp)
add_library(fringekit_configuration STATIC console.cpp ../io/text/quantities.cpp ${configuration_sources})
target_include_directories(fringekit_configuration PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_configuration PUBLIC fringekit::io fmt::fmt PRIVATE tomlplusplus::tomlplusplus)
fringekit_set_flags(fringekit_configuration)
fringekit_precompile(fringekit_configuration <fmt/format.h>)

# All of the program but its command line, so that tests can link it.
add_library(fringekit_commands STATIC beam.cpp image.cpp image_settings.cpp info.cpp outputs.cpp simulate.cpp)
target_sources(fringekit_commands PRIVATE predict.cpp provenance.cpp signals.cpp visibility_checksum.cpp)
target_sources(fringekit_commands PRIVATE describe_instrument.cpp describe_sky.cpp describe_visibilities.cpp)
target_sources(fringekit_commands PRIVATE crashes.cpp files.cpp read_flags.cpp)
target_link_libraries(fringekit_commands PUBLIC fringekit_configuration fringekit::pipeline
                      PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto ${CMAKE_DL_LIBS})
fringekit_set_flags(fringekit_commands)
fringekit_precompile(fringekit_commands <fmt/format.h>)

add_executable(fringekit_cli arguments.cpp main.cpp)
set_target_properties(fringekit_cli PROPERTIES OUTPUT_NAME fringekit EXPORT_NAME program)
add_executable(fringekit::program ALIAS fringekit_cli)
target_link_libraries(fringekit_cli PRIVATE fringekit_commands CLI11::CLI11)
target_compile_definitions(fringekit_cli PRIVATE FRINGEKIT_CASACORE=$<BOOL:${FRINGEKIT_CASACORE}>)
fringekit_set_flags(fringekit_cli)
