# Gives Debian 12's Kokkos 3.4, which is cut out of Trilinos, the targets of a current one.
# This file and include/fringekit/core/detail/kokkos_3.hpp go together when 3.4 is dropped.
if(TARGET trilinos_kokkoscore)
  # The packaged target names an include folder that does not exist.
  set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}")
endif()
if(TARGET trilinos_kokkoskernels AND NOT TARGET Kokkos::kokkoskernels)
  add_library(Kokkos::kokkoskernels INTERFACE IMPORTED)
  target_link_libraries(Kokkos::kokkoskernels INTERFACE trilinos_kokkoskernels Kokkos::kokkos)
endif()
