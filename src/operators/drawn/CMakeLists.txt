target_sources(fringekit_pipeline PRIVATE cancellation.cpp census.cpp drawn_sum.cpp interpolation.cpp layer.cpp layer_sources.cpp
               scene_task.cpp sky_sum.cpp spectra.cpp split.cpp)
