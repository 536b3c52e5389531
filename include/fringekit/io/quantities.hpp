#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/core/constants.hpp"
#include "fringekit/model/visibilities.hpp"

// These read values as people type them, in any letter case. If `text` is not valid, they throw an InputError that
// starts with `name` and says what was expected.

namespace fringekit {

/// Returns radians for a positive angle with its unit, such as "2arcsec".
double parse_angle(std::string_view name, std::string_view text);

/// Returns bytes for a size such as "2GiB" or "500MB". A single letter is a power of 1024. A size of 0 is refused.
std::int64_t parse_bytes(std::string_view name, std::string_view text);

/// A range is typed as MIN:MAX. A missing minimum is 0, and a missing maximum is infinite.
struct Limits {
  double least = 0;
  double most = 0;
};

/// Returns Hz for a range of frequencies such as "1.2GHz:1.3GHz".
Limits parse_band(std::string_view name, std::string_view text);

/// Returns Hz for a list such as "100MHz,0.2GHz".
std::vector<double> parse_frequencies(std::string_view name, std::string_view text);

/// Returns wavelengths for a range of baseline lengths such as "100:5k".
Limits parse_uv_range(std::string_view name, std::string_view text);

/// Returns the UTC time for text such as "2024-03-01T04:00:00", CASA's "2024/03/01/04:00:00", or an MJD.
JulianDate parse_time(std::string_view name, std::string_view text);

/// Returns the direction for text such as "19:39:25.0,-63.42.45", "19h39m25s -63d42m45s" or "294.85deg,-63.71deg".
Direction parse_direction(std::string_view name, std::string_view text);

/// Returns Jy for a flux density of 0 or more, such as "0.5mJy". A number without a unit is in Jy.
double parse_flux(std::string_view name, std::string_view text);

/// Returns the Stokes parameters for letters such as "IV".
std::vector<Correlation> parse_stokes(std::string_view name, std::string_view text);

namespace detail {

inline constexpr double degree = pi / 180;
inline constexpr double arcsecond = degree / 3600;

[[noreturn]] void refuse_value(std::string_view name, std::string_view text, std::string_view expected);

double parse_finite(std::string_view name, std::string_view text);

/// Writes seconds of time or of arc as hours or degrees, minutes and seconds, with 1 to 9 decimals.
std::string sexagesimal_text(double seconds, char separator, int decimals);

/// Returns nothing unless all of `text` is a whole number.
std::optional<std::int64_t> whole_number_in(std::string_view text);

/// Returns the index of `text` in `words`, which are in lower case.
std::size_t parse_choice(std::string_view name, std::string_view text, const std::vector<std::string_view>& words);

/// Returns the known word that `typed` most resembles, to suggest after a slip, or nothing if it resembles none.
std::optional<std::string> closest_word(std::string_view typed, const std::vector<std::string>& known);

}  // namespace detail
}  // namespace fringekit
