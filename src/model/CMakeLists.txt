fringekit_add_library(model)
target_sources(fringekit_model PRIVATE clean_text.cpp host_limits.cpp mwa_tile.cpp noise_weights.cpp observation.cpp
               parallel.cpp patches.cpp prediction.cpp schedule.cpp sky.cpp solutions.cpp source_arrays.cpp source_block.cpp
               spectrum.cpp visibility_arrays.cpp)
target_link_libraries(fringekit_model PRIVATE fmt::fmt)
