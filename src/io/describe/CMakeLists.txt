target_sources(fringekit_io PRIVATE describe.cpp describe_instrument.cpp describe_map.cpp describe_sky.cpp
               describe_solutions.cpp describe_visibilities.cpp)
