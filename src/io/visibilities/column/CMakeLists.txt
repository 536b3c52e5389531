target_sources(fringekit_io PRIVATE file_update.cpp finished_runs.cpp history.cpp journal.cpp model_column.cpp plan.cpp stopped_run.cpp
               stored_rows.cpp target.cpp unfinished_run.cpp)
