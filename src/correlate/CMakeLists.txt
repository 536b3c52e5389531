target_sources(fringekit_kernels PRIVATE
  add_parts.cpp correlator.cpp records.cpp small_matrix.cpp small_scalar.cpp tensor_tiles.cpp warp.cpp
  tiled_scalar_float.cpp tiled_scalar_double.cpp tiled_matrix_float.cpp tiled_matrix_double.cpp)
fringekit_add_hopper_source(fringekit_kernels tensor_cores.cpp)

target_compile_definitions(fringekit_kernels PRIVATE FRINGEKIT_GEMM=$<BOOL:${fringekit_uses_gemm}>)
if(fringekit_uses_gemm)
  target_sources(fringekit_kernels PRIVATE gemm.cpp)
  target_link_libraries(fringekit_kernels PRIVATE Kokkos::kokkoskernels)
endif()
