target_sources(fringekit_io PRIVATE provenance.cpp visibility_checksum.cpp)
target_link_libraries(fringekit_io PRIVATE OpenSSL::Crypto)
