pkg_check_modules(ERFA REQUIRED IMPORTED_TARGET GLOBAL erfa)
target_sources(fringekit_model PRIVATE frame.cpp geodetic.cpp oskar.cpp projection.cpp time.cpp)
target_link_libraries(fringekit_model PRIVATE PkgConfig::ERFA)
