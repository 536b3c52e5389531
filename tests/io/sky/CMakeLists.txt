fringekit_add_test(sky_tests HOST SOURCES component_list_test.cpp oskar_test.cpp LIBRARIES fringekit::io)
