add_library(fringekit_correlate_cases OBJECT cases.cpp)
target_include_directories(fringekit_correlate_cases PRIVATE ${PROJECT_SOURCE_DIR}/tests)
fringekit_set_flags(fringekit_correlate_cases)

fringekit_add_test(correlate_tests SOURCES correlator_test.cpp tile_schedule_test.cpp work_sharing_test.cpp
                   LIBRARIES fringekit_correlate_cases)
if(TARGET reference_tests)
  target_sources(reference_tests PRIVATE reference.cpp)
endif()
