fringekit_add_test(simulate_tests HOST SOURCES blocks_test.cpp checks_test.cpp direct_sum.cpp fixtures.cpp values_test.cpp
                   LIBRARIES fringekit::pipeline)
