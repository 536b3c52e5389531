fringekit_add_test(model_tests HOST SOURCES astro_test.cpp host_limits_test.cpp sky_test.cpp source_arrays_test.cpp
                   LIBRARIES fringekit::model)
if(TARGET reference_tests)
  target_sources(reference_tests PRIVATE reference.cpp)
endif()
