target_sources(fringekit_pipeline PRIVATE antenna_beams.cpp beam_checks.cpp beam_reach.cpp beam_tables.cpp checks.cpp
               corruptions.cpp method.cpp placed_sky.cpp scene.cpp scene_sum.cpp terms.cpp)
