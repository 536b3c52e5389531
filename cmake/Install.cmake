# Each part is a component both of `cmake --install` and of `find_package`, with its own file of targets.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fringekit)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/fringekit)

set(fringekit_kokkos_hint ${Kokkos_DIR})
if(FRINGEKIT_BUNDLE_KOKKOS)
  install(DIRECTORY ${Kokkos_DIR}/../../../include ${Kokkos_DIR}/../../../lib
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/fringekit/kokkos COMPONENT kernels)
  set(fringekit_kokkos_hint "\${fringekit_directory}/../../fringekit/kokkos")
endif()
if(${fringekit_device_fft_package}_DIR)
  set(fringekit_device_fft_hint "HINTS \"${${fringekit_device_fft_package}_DIR}\"")
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/fringekitConfig.cmake.in package/fringekitConfig.cmake @ONLY)
write_basic_package_version_file(package/fringekitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# Further arguments are the part's headers: files, or folders, under include/fringekit.
function(fringekit_install_part part target)
  if(NOT TARGET ${target})
    return()
  endif()
  install(TARGETS ${target} EXPORT fringekit_${part} COMPONENT ${part} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT fringekit_${part} FILE ${part}Targets.cmake NAMESPACE fringekit:: DESTINATION ${package_dir}
          COMPONENT ${part})
  install(FILES ${PROJECT_BINARY_DIR}/package/fringekitConfig.cmake
                ${PROJECT_BINARY_DIR}/package/fringekitConfigVersion.cmake cmake/DebianKokkos.cmake
                cmake/PlainLibrary.cmake DESTINATION ${package_dir} COMPONENT ${part})
  foreach(entry IN LISTS ARGN)
    cmake_path(GET entry PARENT_PATH parent)
    if(entry MATCHES "\\.hpp$")
      install(FILES include/fringekit/${entry} DESTINATION ${header_dir}/${parent} COMPONENT ${part})
    else()
      install(DIRECTORY include/fringekit/${entry} DESTINATION ${header_dir} COMPONENT ${part})
    endif()
  endforeach()
  if(part STREQUAL program)
    fringekit_install_rpath(${target} ${CMAKE_INSTALL_BINDIR})
  else()
    fringekit_install_rpath(${target} ${CMAKE_INSTALL_LIBDIR})
  endif()
endfunction()

fringekit_install_part(kernels fringekit_kernels kernels.hpp core beam correlate predict random imaging)
fringekit_install_part(mpi fringekit_mpi mpi.hpp)
fringekit_install_part(model fringekit_model model.hpp model astro core/constants.hpp core/error.hpp)
fringekit_install_part(pipeline fringekit_pipeline pipeline.hpp pipeline stream)
fringekit_install_part(io fringekit_io io.hpp io)
fringekit_install_part(program fringekit_cli)

if(NOT FRINGEKIT_MPI)
  install(FILES cmake/without_mpi.hpp.in DESTINATION ${header_dir} RENAME mpi.hpp COMPONENT kernels)
  if(NOT FRINGEKIT_KERNELS_ONLY)
    install(FILES cmake/without_mpi.hpp.in DESTINATION ${header_dir}/pipeline RENAME mpi.hpp COMPONENT pipeline)
  endif()
endif()

install(FILES CHANGELOG.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT docs)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT docs)
