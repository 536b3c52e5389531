target_sources(fringekit_pipeline PRIVATE beam_fit.cpp row_terms.cpp stokes.cpp)
