target_sources(fringekit_io PRIVATE beam_configuration.cpp beam_keys.cpp configuration.cpp ionosphere_keys.cpp key_names.cpp
               oskar_ini.cpp oskar_keys.cpp oskar_noise.cpp oskar_settings.cpp oskar_sky.cpp schedule_keys.cpp settings.cpp
               solution_keys.cpp toml_values.cpp)
target_link_libraries(fringekit_io PRIVATE tomlplusplus::tomlplusplus)
