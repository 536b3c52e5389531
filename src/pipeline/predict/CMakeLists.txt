target_sources(fringekit_pipeline PRIVATE beam_predictor.cpp correlations.cpp file_instrument.cpp frames.cpp
               image_checks.cpp image_predictor.cpp instrument_errors.cpp predict.cpp shared_survey.cpp sky_checks.cpp
               sky_predictor.cpp survey.cpp)
