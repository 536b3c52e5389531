fringekit_add_test(beam_tests SOURCES beam_test.cpp)
if(TARGET reference_tests)
  target_sources(reference_tests PRIVATE reference.cpp)
endif()
