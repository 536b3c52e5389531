find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

# All of the program but its command line, so that tests can link it.
add_library(fringekit_commands STATIC configuration.cpp console.cpp image.cpp image_settings.cpp info.cpp outputs.cpp quantities.cpp
            settings.cpp simulate.cpp suggestion.cpp)
target_sources(fringekit_commands PRIVATE beam.cpp beam_keys.cpp oskar_ini.cpp oskar_keys.cpp oskar_noise.cpp
               oskar_settings.cpp)
target_sources(fringekit_commands PRIVATE predict.cpp provenance.cpp signals.cpp)
target_include_directories(fringekit_commands PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_commands PUBLIC fringekit::io fringekit::pipeline fmt::fmt
                      PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto tomlplusplus::tomlplusplus)
fringekit_warnings(fringekit_commands)

add_executable(fringekit_cli arguments.cpp main.cpp)
set_target_properties(fringekit_cli PROPERTIES OUTPUT_NAME fringekit EXPORT_NAME program)
add_executable(fringekit::program ALIAS fringekit_cli)
target_link_libraries(fringekit_cli PRIVATE fringekit_commands CLI11::CLI11)
fringekit_warnings(fringekit_cli)
