target_sources(fringekit_pipeline PRIVATE make_image.cpp stokes_i.cpp survey.cpp)
