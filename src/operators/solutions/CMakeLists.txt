target_sources(fringekit_pipeline PRIVATE directions.cpp solution_gains.cpp solution_grid.cpp)
