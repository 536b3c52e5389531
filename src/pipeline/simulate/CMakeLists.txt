target_sources(fringekit_pipeline PRIVATE beam_map.cpp block_simulator.cpp first_revision.cpp flags.cpp header.cpp
               plan.cpp simulate.cpp survey.cpp)
