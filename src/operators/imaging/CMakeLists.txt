target_sources(fringekit_pipeline PRIVATE average_beam.cpp beam_cells.cpp beam_fit.cpp channels.cpp clean_mask.cpp
               imager.cpp residual_imager.cpp row_terms.cpp stokes.cpp stokes_batch.cpp)
