#pragma once

#include <sstream>
#include <string>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {

/// The parts as one text. These sources pass through a device compiler, which is why they do without fmt.
template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) throw InputError(message(parts...));
}

}  // namespace fringekit::detail
