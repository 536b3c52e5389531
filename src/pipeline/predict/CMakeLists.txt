target_sources(fringekit_pipeline PRIVATE column_filler.cpp image_checks.cpp image_points.cpp predict.cpp sky_checks.cpp
               solution_checks.cpp)
