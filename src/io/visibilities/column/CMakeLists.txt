target_sources(fringekit_io PRIVATE file_update.cpp history.cpp journal.cpp model_column.cpp plan.cpp stopped_run.cpp
               stored_rows.cpp target.cpp)
