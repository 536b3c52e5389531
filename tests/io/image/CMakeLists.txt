fringekit_add_test(image_file_tests HOST SOURCES image_test.cpp LIBRARIES fringekit::io PkgConfig::FRINGEKIT_CAIRO)
fringekit_add_test(destination_tests HOST SOURCES destination_test.cpp LIBRARIES fringekit::io)
