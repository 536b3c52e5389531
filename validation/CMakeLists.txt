# Direct sums and seeded problems, against which the tests and the benchmarks both check the library. Nothing here may
# use GoogleTest. The headers are included as "validation/NAME.hpp".
add_library(fringekit_validation INTERFACE)
target_include_directories(fringekit_validation INTERFACE ${PROJECT_SOURCE_DIR})

# The direct sum of a whole observation. It has no Kokkos, and so never passes through a device compiler.
if(NOT FRINGEKIT_KERNELS_ONLY)
  add_library(fringekit_direct_sum STATIC direct_beams.cpp direct_screen.cpp direct_sum.cpp)
  # For the table of the Earth's magnetic field.
  target_include_directories(fringekit_direct_sum PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fringekit_direct_sum PUBLIC fringekit_validation fringekit::model)
  fringekit_set_flags(fringekit_direct_sum)
endif()
