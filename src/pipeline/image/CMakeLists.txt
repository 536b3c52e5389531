target_sources(fringekit_pipeline PRIVATE beam_fit.cpp channels.cpp job.cpp make_image.cpp plane_store.cpp row_terms.cpp
                                          schedule.cpp shares.cpp stokes.cpp survey.cpp)
