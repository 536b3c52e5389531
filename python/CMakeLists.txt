# The Python package. A build leaves it in python/fringekit under the build folder, ready to be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB})

fringekit_compile_only_when_sanitizing()

set(package ${CMAKE_CURRENT_BINARY_DIR}/fringekit)
add_custom_target(fringekit_python_files COMMAND ${CMAKE_COMMAND} -E copy_directory
                  ${CMAKE_CURRENT_SOURCE_DIR}/fringekit ${package})

nanobind_add_module(fringekit_python NOMINSIZE NB_SUPPRESS_WARNINGS src/headers.cpp src/jobs.cpp src/module.cpp
                    src/runtime.cpp src/visibilities.cpp)
set_target_properties(fringekit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(fringekit_python PRIVATE fringekit_python_kernels fringekit_arguments Threads::Threads)
add_dependencies(fringekit_python fringekit_python_files)
fringekit_set_flags(fringekit_python)
if(NOT BUILD_SHARED_LIBS)
  # Another module of the same process may hold another version of Kokkos.
  target_link_options(fringekit_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(FRINGEKIT_CASACORE)
  # The headers of casacore 3.5 use parts of std::allocator that C++20 removed.
  add_library(fringekit_python_casacore OBJECT src/casacore_tables.cpp)
  set_target_properties(fringekit_python_casacore PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
  target_compile_options(fringekit_python_casacore PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  target_link_libraries(fringekit_python_casacore PUBLIC fringekit_dependency::casacore)
  fringekit_set_flags(fringekit_python_casacore)
  target_link_libraries(fringekit_python PRIVATE fringekit_python_casacore)
endif()

# The files that include Kokkos are kept apart, so that only they pass through a device compiler.
add_library(fringekit_python_kernels STATIC src/arrays.cpp src/beam_cube.cpp src/correlator.cpp src/gridder.cpp
            src/job_arrays.cpp src/kernels.cpp src/random.cpp src/sources.cpp src/streams.cpp)
set_target_properties(fringekit_python_kernels PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(fringekit_python_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fringekit_python_kernels PRIVATE fringekit::kernels fringekit::pipeline nanobind-static)
fringekit_set_flags(fringekit_python_kernels)
fringekit_compiles_kernels(fringekit_python_kernels)

if(SKBUILD)
  install(TARGETS fringekit_python LIBRARY DESTINATION fringekit)
  install(TARGETS fringekit_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  set_target_properties(fringekit_python fringekit_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
elseif(FRINGEKIT_INSTALL)
  set(FRINGEKIT_PYTHON_INSTALL_DIR lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages
      CACHE STRING "The folder, under the prefix, in which the Python package is installed")
  set(destination ${FRINGEKIT_PYTHON_INSTALL_DIR}/fringekit)
  install(TARGETS fringekit_python LIBRARY DESTINATION ${destination} COMPONENT python)
  install(DIRECTORY fringekit/ DESTINATION ${destination} COMPONENT python PATTERN __pycache__ EXCLUDE)
  fringekit_install_rpath(fringekit_python ${destination})
endif()
