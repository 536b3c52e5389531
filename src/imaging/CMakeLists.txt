target_sources(fringekit_kernels PRIVATE
  direct_sum.cpp weigher.cpp
  fused_columns.cpp gridder.cpp gridder_design.cpp gridding_kernel.cpp plane_transform.cpp sorted_samples.cpp
  w_design.cpp w_gridder.cpp w_kernels.cpp w_split_gridder.cpp w_transform.cpp)

if(Kokkos_ENABLE_CUDA)
  target_sources(fringekit_kernels PRIVATE fft_cufft.cpp)
  target_link_libraries(fringekit_kernels PRIVATE CUDA::cufft)
endif()
if(fringekit_uses_fftw)
  target_sources(fringekit_kernels PRIVATE fft_fftw.cpp)
  target_link_libraries(fringekit_kernels PRIVATE PkgConfig::FRINGEKIT_FFTW)
endif()
