add_library(fringekit_simulation_fixtures OBJECT direct_beams.cpp direct_sum.cpp fixtures.cpp)
target_include_directories(fringekit_simulation_fixtures PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_simulation_fixtures PUBLIC fringekit::pipeline GTest::gmock)
fringekit_warnings(fringekit_simulation_fixtures)

fringekit_add_test(simulate_tests HOST LIBRARIES fringekit::pipeline fringekit_simulation_fixtures
                   SOURCES blocks_test.cpp checks_test.cpp conventions_test.cpp instrument_test.cpp seeds_test.cpp
                           values_test.cpp)
target_compile_definitions(simulate_tests PRIVATE FRINGEKIT_CONVENTIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/conventions.md")

if(FRINGEKIT_MPI)
  add_executable(ranks_tests ranks_test.cpp)
  target_link_libraries(ranks_tests PRIVATE fringekit_simulation_fixtures MPI::MPI_CXX)
  fringekit_warnings(ranks_tests)
  add_test(NAME ranks_tests COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:ranks_tests>)
  set_tests_properties(ranks_tests PROPERTIES TIMEOUT 300 ENVIRONMENT
    "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;OMP_NUM_THREADS=1")
endif()
