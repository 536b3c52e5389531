target_sources(fringekit_io PRIVATE crash_report.cpp destination.cpp disk.cpp outputs.cpp permissions.cpp
               staged_file.cpp)
