target_sources(fringekit_pipeline PRIVATE job.cpp make_image.cpp plane_writer.cpp schedule.cpp shares.cpp survey.cpp)
