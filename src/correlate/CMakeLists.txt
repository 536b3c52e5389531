target_sources(fringekit_kernels PRIVATE
  add_parts.cpp correlator.cpp gemm.cpp records.cpp tensor_cores.cpp tensor_tiles.cpp warp.cpp
  tiled_scalar_float.cpp tiled_scalar_double.cpp tiled_matrix_float.cpp tiled_matrix_double.cpp)
