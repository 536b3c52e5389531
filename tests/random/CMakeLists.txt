fringekit_add_test(random_tests SOURCES random_test.cpp)
if(TARGET reference_tests)
  target_sources(reference_tests PRIVATE reference.cpp)
endif()
