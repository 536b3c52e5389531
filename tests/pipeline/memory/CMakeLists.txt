fringekit_add_test(in_memory_tests SOURCES arrays_test.cpp major_cycle_test.cpp
                   LIBRARIES fringekit::pipeline fringekit_simulation_fixtures)
