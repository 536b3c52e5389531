target_sources(fringekit_pipeline PRIVATE ranks.cpp row_summary.cpp shared_summary.cpp)
