find_package(benchmark REQUIRED)

add_executable(fringekit_perf main.cpp workloads.cpp beam_cube.cpp correlate.cpp predict.cpp gridder.cpp random_states.cpp
                              wproj.cpp wproj_table.cpp)
target_include_directories(fringekit_perf PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fringekit_perf PRIVATE fringekit::kernels benchmark::benchmark)
fringekit_warnings(fringekit_perf)

if(NOT FRINGEKIT_KERNELS_ONLY)
  set(direct ${PROJECT_SOURCE_DIR}/tests/pipeline/simulate/direct)
  add_library(fringekit_observations OBJECT observations.cpp ${direct}_beams.cpp ${direct}_sum.cpp)
  target_include_directories(fringekit_observations PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fringekit_observations PRIVATE fringekit::io fmt::fmt)
  fringekit_warnings(fringekit_observations)
  target_sources(fringekit_perf PRIVATE simulate.cpp)
  target_link_libraries(fringekit_perf PRIVATE fringekit_observations)
  add_dependencies(fringekit_perf fringekit_cli)
endif()
