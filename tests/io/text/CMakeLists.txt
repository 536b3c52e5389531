fringekit_add_test(text_tests HOST SOURCES heading_test.cpp instrument_table_test.cpp layout_test.cpp
                   LIBRARIES fringekit::io)
