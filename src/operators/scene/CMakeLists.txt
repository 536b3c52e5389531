target_sources(fringekit_pipeline PRIVATE antenna_beams.cpp beam_checks.cpp beam_reach.cpp beam_tables.cpp checks.cpp
               corruptions.cpp factored_sums.cpp factored_terms.cpp ionosphere_checks.cpp ionosphere_terms.cpp
               method.cpp mounted_beams.cpp placed_sky.cpp scene.cpp scene_sum.cpp screen.cpp shapelet_sum.cpp
               station_checks.cpp station_parts.cpp steering.cpp terms.cpp wave_tables.cpp)
