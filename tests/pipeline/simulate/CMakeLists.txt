fringekit_add_test(simulate_tests HOST LIBRARIES fringekit::pipeline
                   SOURCES blocks_test.cpp checks_test.cpp conventions_test.cpp direct_beams.cpp direct_sum.cpp
                           fixtures.cpp instrument_test.cpp values_test.cpp)
target_compile_definitions(simulate_tests PRIVATE FRINGEKIT_CONVENTIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/conventions.md")
