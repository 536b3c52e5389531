target_sources(fringekit_io PRIVATE file_update.cpp history.cpp journal.cpp model_column.cpp plan.cpp stored_rows.cpp)
