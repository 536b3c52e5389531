target_sources(fringekit_io PRIVATE h5parm.cpp read.cpp write.cpp)
