#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::cli {

/// The known word that `typed` most resembles, in any letter case; nothing if it resembles none.
std::optional<std::string> nearest(std::string_view typed, const std::vector<std::string>& known);

}  // namespace fringekit::cli
