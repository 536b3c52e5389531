find_package(Threads REQUIRED)
target_sources(fringekit_pipeline PRIVATE block_simulator.cpp checks.cpp plan.cpp scene.cpp simulate.cpp survey.cpp)
target_link_libraries(fringekit_pipeline PRIVATE Threads::Threads)
