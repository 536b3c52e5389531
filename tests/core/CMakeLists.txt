fringekit_add_test(core_tests SOURCES core_test.cpp)

add_library(fringekit_misuse OBJECT EXCLUDE_FROM_ALL unsupported_types.cpp)
target_include_directories(fringekit_misuse PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fringekit_misuse PRIVATE Kokkos::kokkos)
target_compile_definitions(fringekit_misuse PRIVATE MISUSE)
set_target_properties(fringekit_misuse PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(fault IN ITEMS "precision" "number type" "quantisation")
  string(MAKE_C_IDENTIFIER "unsupported ${fault}" name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target fringekit_misuse)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "fringekit: unsupported ${fault}; use"
                                          RESOURCE_LOCK build_tree)
endforeach()
