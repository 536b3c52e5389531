find_package(GTest REQUIRED)

# The entry point of tests that need Kokkos.
add_library(fringekit_test_main OBJECT support/main.cpp)
target_link_libraries(fringekit_test_main PUBLIC Kokkos::kokkos GTest::gmock)
fringekit_warnings(fringekit_test_main)

# The tests that link no Kokkos at all, which CTest labels "host".
add_custom_target(host_tests)

# A GoogleTest program that CTest runs. With HOST it has no Kokkos, and so never passes through a device compiler.
function(fringekit_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOST" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  if(arg_HOST)
    target_link_libraries(${name} PRIVATE GTest::gmock_main ${arg_LIBRARIES})
  else()
    target_link_libraries(${name} PRIVATE fringekit_test_main fringekit::kernels ${arg_LIBRARIES})
  endif()
  fringekit_warnings(${name})
  add_test(NAME ${name} COMMAND ${name})
  if(arg_HOST AND NOT arg_LIBRARIES MATCHES "pipeline|commands")
    add_dependencies(host_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS host)
  endif()
endfunction()

if(NOT FRINGEKIT_KERNELS_ONLY)
  add_subdirectory(reference)
endif()
foreach(topic IN ITEMS core beam correlate predict random imaging)
  add_subdirectory(${topic})
endforeach()
if(NOT FRINGEKIT_KERNELS_ONLY)
  foreach(topic IN ITEMS model io/text io/sky io/hdf5 io/image pipeline/simulate pipeline/image cli)
    add_subdirectory(${topic})
  endforeach()
endif()
