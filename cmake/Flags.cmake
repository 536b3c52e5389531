# The project's compiler flags. They are private, and so stay off the targets of those who link it.

# For every target.
function(fringekit_set_flags target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${FRINGEKIT_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang|IntelLLVM")
    # They find them inside GCC's own library.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
    # Its default reorders sums and takes every number for finite.
    target_compile_options(${target} PRIVATE -fp-model=precise)
  endif()
endfunction()

# Precompiles the standard headers that most files include, and any that follow the target.
function(fringekit_precompile target)
  if(Kokkos_ENABLE_HIP)
    return() # hipcc reads every file for the device too.
  endif()
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <complex> <filesystem> <fstream> <functional>
                            <map> <memory> <optional> <span> <sstream> <string> <variant> <vector> ${ARGN})
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Or ccache could never use one twice.
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  endif()
endfunction()

# For a folder that the sanitizers' build compiles, for the warnings and clang-tidy, but never runs.
macro(fringekit_compile_only_when_sanitizing)
  set(fringekit_never_sanitized ON)
  add_compile_options($<$<CONFIG:Sanitize>:-fno-sanitize=all>)
endmacro()

# A processor that Kokkos or the user has named is respected, since it may be that of other nodes.
set(fringekit_is_native OFF)
set(fringekit_vector_flags "")
set(native_flag -mcpu=native)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT fringekit_device_fft)
  # Compilers hold back from AVX-512, where there is any, for the sake of programs that use it seldom.
  set(fringekit_vector_flags -mprefer-vector-width=512)
  set(native_flag -march=native)
endif()
set(kokkos_options "")
if(TARGET Kokkos::kokkoscore)
  get_target_property(kokkos_options Kokkos::kokkoscore INTERFACE_COMPILE_OPTIONS)
endif()
if(FRINGEKIT_NATIVE AND NOT fringekit_device_fft AND NOT "${kokkos_options} ${CMAKE_CXX_FLAGS}" MATCHES "-m(arch|cpu)=")
  set(fringekit_is_native ON)
  list(PREPEND fringekit_vector_flags ${native_flag})
  # "Native" reads the same on every machine, so this makes a folder that nodes share compile again on another kind.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${fringekit_vector_flags} -dM -E -x c++ /dev/null OUTPUT_VARIABLE macros)
  string(MD5 processor "${macros}")
  list(APPEND fringekit_vector_flags -DFRINGEKIT_PROCESSOR_${processor})
endif()

# For a target that has Kokkos kernels.
function(fringekit_compiles_kernels target)
  # The first three let a CPU's compiler vectorise loops with selects and square roots. The last makes it round a loop's
  # vectors as it does the remainder, so that a sample's bits do not depend on its place in a block.
  set(for_cpu -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off ${fringekit_vector_flags})
  if(Kokkos_ENABLE_HIP OR Kokkos_ENABLE_SYCL)
    list(TRANSFORM for_cpu PREPEND "SHELL:-Xarch_host ")
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang|IntelLLVM")
    # A loop that it cannot vectorise or unroll is no fault.
    target_compile_options(${target} PRIVATE ${for_cpu} -Wno-pass-failed
                           $<$<CXX_COMPILER_ID:IntelLLVM>:-Wno-overriding-option>)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE ${for_cpu})
  endif()
  if(NOT fringekit_never_sanitized)
    # Unoptimised and sanitized, they would take too long to test.
    target_compile_options(${target} PRIVATE $<$<CONFIG:Sanitize>:-O1>)
  endif()
  # The compilers for GPUs take no precompiled header.
  if(NOT fringekit_device_fft)
    fringekit_precompile(${target} <Kokkos_Core.hpp>)
  endif()
endfunction()
