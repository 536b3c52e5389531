# Finds a Kokkos Kernels only if it was built on the Kokkos that has been found. Any other would bring a second Kokkos
# into the program, which then frees memory twice.

# Sets `result` to the folder of its CMake package, or to nothing.
function(fringekit_matching_kokkos_kernels result)
  set(${result} "" PARENT_SCOPE)
  if(NOT Kokkos_DIR)
    return()
  endif()
  file(REAL_PATH ${Kokkos_DIR} kokkos)
  cmake_path(GET kokkos PARENT_PATH packages)

  # No package has this version, so all are listed and none is loaded.
  find_package(KokkosKernels 9999 CONFIG QUIET HINTS ${packages} ${KokkosKernels_DIR})
  foreach(config IN LISTS KokkosKernels_CONSIDERED_CONFIGS)
    cmake_path(GET config PARENT_PATH folder)
    file(REAL_PATH ${folder}/../Kokkos built_on)
    file(READ ${config} text)
    if(NOT EXISTS ${built_on} AND text MATCHES "find_dependency\\(Kokkos HINTS \"?([^\")]+)")
      file(REAL_PATH ${CMAKE_MATCH_1} built_on)
    endif()
    if(built_on STREQUAL kokkos)
      set(${result} ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

fringekit_matching_kokkos_kernels(fringekit_kokkos_kernels)
if(fringekit_kokkos_kernels)
  set(KokkosKernels_DIR ${fringekit_kokkos_kernels} CACHE PATH "The folder of KokkosKernelsConfig.cmake" FORCE)
  find_package(KokkosKernels REQUIRED)
endif()
