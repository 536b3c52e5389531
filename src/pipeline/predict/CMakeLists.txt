target_sources(fringekit_pipeline PRIVATE image_checks.cpp predict.cpp sky_checks.cpp)
