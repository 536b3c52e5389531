target_sources(fringekit_kernels PRIVATE
  direct_sum.cpp weigher.cpp
  gridder.cpp gridder_design.cpp gridding_kernel.cpp plane_transform.cpp sorted_samples.cpp
  w_design.cpp w_gridder.cpp w_kernels.cpp w_split_gridder.cpp w_transform.cpp)

if("CUDA" IN_LIST Kokkos_DEVICES)
  find_package(CUDAToolkit REQUIRED)
  target_sources(fringekit_kernels PRIVATE fft_cufft.cpp)
  target_link_libraries(fringekit_kernels PRIVATE CUDA::cufft)
endif()
if(NOT "CUDA" IN_LIST Kokkos_DEVICES OR NOT FRINGEKIT_DEFAULT_SPACE_ONLY)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET GLOBAL fftw3 fftw3f)
  target_sources(fringekit_kernels PRIVATE fft_fftw.cpp)
  target_link_libraries(fringekit_kernels PRIVATE PkgConfig::FFTW)
endif()
