# `cpack` makes a .deb, and `cpack --config CPackSourceConfig.cmake` a source archive.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The fringekit project")
set(CPACK_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_PACKAGE_DESCRIPTION "The program, the C++ libraries with their CMake package, and the manual.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})

# What linking the libraries takes, beyond what running the program does.
set(to_link cmake g++ pkgconf libfftw3-dev)
if(TARGET trilinos_kokkoskernels)
  list(APPEND to_link libtrilinos-kokkos-dev libtrilinos-kokkos-kernels-dev libopenblas-dev)
endif()
if(FRINGEKIT_MPI)
  list(APPEND to_link mpi-default-dev)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS mpi-default-bin)
endif()
if(NOT FRINGEKIT_KERNELS_ONLY)
  list(APPEND to_link libcfitsio-dev liberfa-dev libfmt-dev libhdf5-dev liblzf-dev libpng-dev libyaml-dev wcslib-dev)
  if(FRINGEKIT_CASACORE)
    list(APPEND to_link casacore-dev)
  endif()
endif()
list(JOIN to_link ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

# The patterns are matched against absolute paths.
string(REGEX REPLACE "[][+.*()^$?|\\]" "\\\\\\0" source_pattern ${PROJECT_SOURCE_DIR})
string(REGEX REPLACE "[][+.*()^$?|\\]" "\\\\\\0" binary_pattern ${PROJECT_BINARY_DIR})
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME fringekit-${PROJECT_VERSION})
set(CPACK_SOURCE_IGNORE_FILES "^${source_pattern}/(build|\\.git|CMakeUserPresets\\.json)(/|$)" "^${binary_pattern}(/|$)"
                              "^${source_pattern}/(.*/)?(__pycache__|\\.[a-z]+_cache|\\.spack-env)(/|$)")
include(CPack)
