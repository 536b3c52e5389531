target_sources(fringekit_pipeline PRIVATE column_filler.cpp image_checks.cpp image_points.cpp image_survey.cpp predict.cpp
               probed_rows.cpp sky_checks.cpp solution_checks.cpp)
