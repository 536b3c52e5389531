find_package(benchmark REQUIRED)

add_executable(fringekit_perf main.cpp workloads.cpp beam_cube.cpp correlate.cpp predict.cpp gridder.cpp random_states.cpp
                              wproj.cpp wproj_table.cpp)
target_include_directories(fringekit_perf PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fringekit_perf PRIVATE fringekit::kernels benchmark::benchmark)
fringekit_warnings(fringekit_perf)
