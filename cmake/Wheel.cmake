# The defaults of a build that pip starts. A wheel holds the Python package and the program, each linked statically.
set(FRINGEKIT_PYTHON ON CACHE BOOL "")
set(FRINGEKIT_NATIVE ON CACHE BOOL "")
foreach(part IN ITEMS TESTS EXAMPLES PERF INSTALL)
  set(FRINGEKIT_${part} OFF CACHE BOOL "")
endforeach()
if(BUILD_SHARED_LIBS)
  message(FATAL_ERROR "A wheel has no place for shared libraries. Leave out BUILD_SHARED_LIBS.")
endif()

if(NOT Kokkos_ROOT AND NOT Kokkos_DIR)
  # The script may fetch Kokkos with a pip of its own, from which this pip's variables would hide its packages.
  cmake_path(GET Python_EXECUTABLE PARENT_PATH python_folder)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PIP_BUILD_TRACKER FRINGEKIT_NO_INSTALL=1
                          "PATH=${python_folder}:$ENV{PATH}" bash ${PROJECT_SOURCE_DIR}/scripts/choose-kokkos
                  OUTPUT_VARIABLE Kokkos_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
