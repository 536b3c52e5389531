target_sources(fringekit_kernels PRIVATE
  direct_sum.cpp weigher.cpp
  fused_columns.cpp gridder.cpp gridder_design.cpp gridding_kernel.cpp plane_transform.cpp sorted_samples.cpp
  w_design.cpp w_gridder.cpp w_kernels.cpp w_split_gridder.cpp w_transform.cpp)
add_subdirectory(clean)
add_subdirectory(drawing)

# FFTW is linked first, since oneMKL has calls of the same names.
if(fringekit_uses_fftw)
  target_sources(fringekit_kernels PRIVATE fft_fftw.cpp)
  target_link_libraries(fringekit_kernels PRIVATE PkgConfig::FRINGEKIT_FFTW)
endif()
if(Kokkos_ENABLE_SYCL)
  target_sources(fringekit_kernels PRIVATE fft_plan_onemkl.cpp)
elseif(fringekit_device_fft)
  target_sources(fringekit_kernels PRIVATE fft_plan_cufft.cpp)
endif()
if(fringekit_device_fft)
  target_sources(fringekit_kernels PRIVATE fft_device.cpp)
  target_link_libraries(fringekit_kernels PRIVATE ${fringekit_device_fft})
endif()
