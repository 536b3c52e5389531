add_library(fringekit_simulation_fixtures OBJECT fixtures.cpp)
target_include_directories(fringekit_simulation_fixtures PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_simulation_fixtures PUBLIC fringekit::pipeline fringekit_direct_sum GTest::gmock)
fringekit_set_flags(fringekit_simulation_fixtures)

fringekit_add_test(simulate_tests HOST LIBRARIES fringekit::pipeline fringekit_simulation_fixtures
                   SOURCES blocks_test.cpp checks_test.cpp conventions_test.cpp instrument_test.cpp schedule_test.cpp
                           seeds_test.cpp values_test.cpp)
target_compile_definitions(simulate_tests PRIVATE FRINGEKIT_CONVENTIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/conventions.md")
fringekit_add_test(factored_tests LIBRARIES fringekit::pipeline fringekit_simulation_fixtures SOURCES factored_test.cpp)
fringekit_add_test(drawn_sky_tests HOST LIBRARIES fringekit::pipeline fringekit_simulation_fixtures
                   SOURCES drawn_test.cpp)

if(FRINGEKIT_MPI)
  add_executable(ranks_tests ranks_test.cpp)
  target_link_libraries(ranks_tests PRIVATE fringekit_simulation_fixtures MPI::MPI_CXX)
  fringekit_set_flags(ranks_tests)
  fringekit_add_ranks_test(ranks_tests)
endif()
