target_sources(fringekit_pipeline PRIVATE beam_predictor.cpp correlations.cpp image_predictor.cpp predict.cpp
               shared_survey.cpp sky_checks.cpp sky_predictor.cpp survey.cpp)
