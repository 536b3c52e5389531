#pragma once

#include <optional>
#include <string_view>

#include "fringekit/io/quantities.hpp"

namespace fringekit::detail {

enum class Quantity { length, angle, frequency, flux };

/// The size of a unit in metres, radians, hertz or janskys; nothing if it is not a unit of `quantity`.
/// Letter case does not count, so "mhz" is MHz and "MJy" is a millijansky.
std::optional<double> unit_size(std::string_view unit, Quantity quantity);

/// Whether `word` is a unit of any quantity.
bool is_unit(std::string_view word);

/// Some units of `quantity`, for a message.
const char* unit_examples(Quantity quantity);

/// No interferometer observes below this, and nearly any frequency that is written in MHz or GHz is a smaller number.
inline constexpr double min_frequency_hz = 1e6;

/// Throws BadText, ending with `remedy`, for a frequency so low that it must be in another unit.
void require_radio_frequency(double hz, std::string_view remedy = "give it in Hz");

}  // namespace fringekit::detail
