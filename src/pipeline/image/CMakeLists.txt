target_sources(fringekit_pipeline PRIVATE channels.cpp job.cpp make_image.cpp plane_store.cpp schedule.cpp shares.cpp
               survey.cpp)
