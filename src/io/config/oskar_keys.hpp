#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fringekit::detail::config {

/// Returns every key of oskar_sim_interferometer, in lower case, with its default.
std::vector<std::pair<std::string, std::string_view>> oskar_keys();

}  // namespace fringekit::detail::config
