#pragma once

#include <cstdint>
#include <string_view>

namespace fringekit::detail {

/// FNV-1a, which is the same in every build.
struct Checksum {
  std::uint64_t value = 0xcbf29ce484222325;

  Checksum& add(std::string_view bytes) {
    for (const unsigned char byte : bytes) value = (value ^ byte) * 0x100000001b3;
    return *this;
  }
};

}  // namespace fringekit::detail
