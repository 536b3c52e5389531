#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit::detail {

/// Returns the numbers between `separators`, or none if any is negative or is not a number.
std::vector<double> numbers_between(std::string_view text, std::string_view separators);

/// Reads a UTC time as yyyy-M-d h:m:s, d-M-yyyy h:m:s, yyyy/M/d/h:m:s, ISO 8601 or an MJD.
std::optional<JulianDate> time_in(std::string_view text);

}  // namespace fringekit::detail
