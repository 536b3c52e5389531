target_sources(fringekit_pipeline PRIVATE antenna_beams.cpp beam_checks.cpp beam_map.cpp beam_tables.cpp
               block_simulator.cpp checks.cpp corruptions.cpp first_revision.cpp flags.cpp header.cpp placed_sky.cpp
               plan.cpp scene.cpp simulate.cpp survey.cpp terms.cpp)
target_link_libraries(fringekit_pipeline PRIVATE Threads::Threads)
