find_package(benchmark REQUIRED)
fringekit_compile_only_when_sanitizing()

# What needs no Kokkos, and so no device compiler.
add_library(fringekit_perf_host OBJECT cases.cpp process.cpp workloads.cpp wproj_table.cpp)
target_include_directories(fringekit_perf_host PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fringekit_perf_host PUBLIC benchmark::benchmark fringekit_validation)
fringekit_set_flags(fringekit_perf_host)
if(NOT FRINGEKIT_KERNELS_ONLY)
  target_sources(fringekit_perf_host PRIVATE image_error.cpp job_inputs.cpp jobs.cpp observations.cpp predict_file.cpp
                                             simulate.cpp sky_sweep.cpp)
  target_link_libraries(fringekit_perf_host PRIVATE fringekit::io fringekit::pipeline fringekit_direct_sum fmt::fmt
                                                    PkgConfig::FRINGEKIT_CFITSIO)
  target_compile_definitions(fringekit_perf_host PRIVATE FRINGEKIT_CASACORE=$<BOOL:${FRINGEKIT_CASACORE}>)
endif()

add_executable(fringekit_perf main.cpp beam_cube.cpp correlate.cpp drawer.cpp predict.cpp gridder.cpp random_states.cpp
                              wproj.cpp)
fringekit_add_hopper_source(fringekit_perf ceilings.cpp)
target_include_directories(fringekit_perf PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_perf PRIVATE fringekit_perf_host fringekit::kernels)
fringekit_set_flags(fringekit_perf)
fringekit_compiles_kernels(fringekit_perf)
if(NOT fringekit_device_fft)
  # A CPU's ceiling is that of fused multiply-adds.
  target_compile_options(fringekit_perf PRIVATE -ffp-contract=fast)
endif()
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS FRINGEKIT_VERSION="${PROJECT_VERSION}"
             FRINGEKIT_COMPILER="${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}" FRINGEKIT_BUILD_TYPE="$<CONFIG>")
if(NOT FRINGEKIT_KERNELS_ONLY)
  add_dependencies(fringekit_perf fringekit_cli)
endif()

# Python runs a zip archive as a program, so the suite's command is one file that can move with the others.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py bench/*.py)
set(archive ${CMAKE_CURRENT_BINARY_DIR}/bench.zip)
set(command ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fringekit-bench)
add_custom_command(OUTPUT ${command} DEPENDS shebang ${modules} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip ${modules}
                   COMMAND ${CMAKE_COMMAND} -E copy shebang ${command}
                   COMMAND ${CMAKE_COMMAND} -E cat ${archive} >> ${command})
add_custom_target(fringekit_bench DEPENDS ${command})
add_dependencies(fringekit_perf fringekit_bench)

if(FRINGEKIT_INSTALL)
  fringekit_install_rpath(fringekit_perf ${CMAKE_INSTALL_BINDIR})
  install(TARGETS fringekit_perf COMPONENT perf)
  install(PROGRAMS ${command} TYPE BIN COMPONENT perf)
  install(FILES partition.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/fringekit COMPONENT perf)
endif()
