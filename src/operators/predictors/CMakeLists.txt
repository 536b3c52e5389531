target_sources(fringekit_pipeline PRIVATE correlations.cpp direct_predictor.cpp file_instrument.cpp frames.cpp
               image_predictor.cpp instrument_errors.cpp instrument_predictor.cpp)
