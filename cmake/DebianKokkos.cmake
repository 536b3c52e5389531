# Gives Debian 12's Kokkos 3.4, which is cut out of Trilinos, the targets of a current one.
# This file and include/fringekit/core/detail/kokkos_3.hpp go together when 3.4 is dropped.
if(TARGET trilinos_kokkoskernels AND NOT TARGET Kokkos::kokkoskernels)
  if(Kokkos_VERSION VERSION_GREATER_EQUAL 4)
    message(FATAL_ERROR "Kokkos ${Kokkos_VERSION} needs a Kokkos Kernels that was built on it, but only Debian's was "
                        "found. Set KokkosKernels_ROOT and configure again with --fresh.")
  endif()
  # The packaged target names an include folder that does not exist.
  set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}")
  add_library(Kokkos::kokkoskernels INTERFACE IMPORTED)
  target_link_libraries(Kokkos::kokkoskernels INTERFACE trilinos_kokkoskernels Kokkos::kokkos)
endif()
