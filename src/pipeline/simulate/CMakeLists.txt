target_sources(fringekit_pipeline PRIVATE beam_map.cpp block_simulator.cpp first_revision.cpp flags.cpp header.cpp
               plan.cpp prepared_run.cpp scan_simulations.cpp schedule.cpp simulate.cpp survey.cpp)
target_sources(fringekit_pipeline PRIVATE drawn_gains.cpp solved_sum.cpp)
