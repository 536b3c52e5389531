# What the libraries link. fringekitConfig.cmake.in finds the same things again for those who use an installation.
# The FRINGEKIT_ prefix keeps pkg-config's results apart from those of a project that includes this one.

# A project that includes this one may have built Kokkos itself.
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos REQUIRED)
endif()
if(NOT TARGET Kokkos::kokkoskernels)
  # Beside that Kokkos first: the system's copy is built on the system's Kokkos.
  find_package(KokkosKernels REQUIRED HINTS ${Kokkos_DIR}/..)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/DebianKokkos.cmake)
message(STATUS "fringekit: Kokkos ${Kokkos_VERSION} with ${Kokkos_DEVICES}")

set(fringekit_uses_fftw OFF)
if(Kokkos_ENABLE_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
if(NOT Kokkos_ENABLE_CUDA OR NOT FRINGEKIT_DEFAULT_SPACE_ONLY)
  set(fringekit_uses_fftw ON)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(FRINGEKIT_FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)
endif()

if(FRINGEKIT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
  if(NOT MPI_FOUND)
    message(FATAL_ERROR "MPI was not found. Install it, or run as one process: -DFRINGEKIT_MPI=OFF")
  endif()
endif()

if(FRINGEKIT_KERNELS_ONLY)
  return()
endif()

find_package(fmt REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(FRINGEKIT_CFITSIO REQUIRED IMPORTED_TARGET cfitsio)
pkg_check_modules(FRINGEKIT_ERFA REQUIRED IMPORTED_TARGET erfa)
pkg_check_modules(FRINGEKIT_WCSLIB REQUIRED IMPORTED_TARGET wcslib)
pkg_check_modules(FRINGEKIT_YAML REQUIRED IMPORTED_TARGET yaml-0.1)

# Only Debian's liblzf has a pkg-config file, and Debian's casacore has none.
include(${CMAKE_CURRENT_LIST_DIR}/PlainLibrary.cmake)
fringekit_find_plain_library(lzf HEADER lzf.h LIBRARIES lzf)
if(NOT TARGET fringekit_dependency::lzf)
  message(FATAL_ERROR "liblzf was not found. Install it, or add its prefix to CMAKE_PREFIX_PATH.")
endif()
if(FRINGEKIT_CASACORE)
  fringekit_find_plain_library(casacore HEADER casacore/ms/MeasurementSets/MeasurementSet.h
                               LIBRARIES casa_ms casa_tables casa_casa)
  if(NOT TARGET fringekit_dependency::casacore)
    message(FATAL_ERROR "casacore was not found. Install it, or do without Measurement Sets: -DFRINGEKIT_CASACORE=OFF")
  endif()
endif()
