target_sources(fringekit_pipeline PRIVATE beam_fit.cpp channels.cpp imager.cpp row_terms.cpp stokes.cpp
               stokes_batch.cpp)
