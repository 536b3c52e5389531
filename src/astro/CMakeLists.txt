target_sources(fringekit_model PRIVATE frame.cpp geodetic.cpp magnetic_field.cpp mount.cpp oskar.cpp projection.cpp
               scheduling.cpp sky_cuts.cpp time.cpp)
target_link_libraries(fringekit_model PRIVATE PkgConfig::FRINGEKIT_ERFA)
