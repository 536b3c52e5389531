fringekit_add_test(imaging_tests SOURCES gridder_test.cpp image_test.cpp)
if(TARGET reference_tests)
  target_sources(reference_tests PRIVATE reference.cpp)
endif()
