target_sources(fringekit_pipeline PRIVATE beam_fit.cpp channels.cpp job.cpp make_image.cpp row_terms.cpp schedule.cpp
                                          stokes.cpp survey.cpp)
