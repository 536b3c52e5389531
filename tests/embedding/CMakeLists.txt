fringekit_add_test(embedding_tests SOURCES calls_test.cpp)
if(NOT FRINGEKIT_MPI)
  return()
endif()

function(fringekit_add_ranks_test target)
  add_test(NAME ${target}_on_3_ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS}
                                             $<TARGET_FILE:${target}>)
  # Open MPI 4 and 5 otherwise refuse root, and more ranks than cores. They also leak.
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMP_NUM_THREADS=2 OMP_PROC_BIND=false
                  ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(${target}_on_3_ranks PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endfunction()

add_executable(rank_sum_tests rank_sum_test.cpp)
target_include_directories(rank_sum_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rank_sum_tests PRIVATE fringekit::mpi GTest::gmock)
fringekit_set_flags(rank_sum_tests)
fringekit_add_ranks_test(rank_sum_tests)
if(FRINGEKIT_EXAMPLES)
  fringekit_add_ranks_test(09_host_simulation)
endif()
