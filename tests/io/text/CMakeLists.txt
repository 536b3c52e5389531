fringekit_add_test(text_tests HOST SOURCES layout_test.cpp LIBRARIES fringekit::io)
