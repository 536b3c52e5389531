#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/commands.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/pipeline/runtime.hpp"

// Values as people type and read them. A parser throws an InputError that names `flag`.

namespace fringekit::cli {

inline constexpr double degree = pi / 180;
inline constexpr double arcsecond = degree / 3600;

/// A finite number, which may have a plus sign.
double parse_number(std::string_view flag, std::string_view text);

/// In radians, from a positive number and its unit, such as 2arcsec.
double parse_angle(std::string_view flag, std::string_view text);

/// Such as 2GiB or 500MB. A single letter is a power of 1024, and a bare number is bytes.
std::int64_t parse_bytes(std::string_view flag, std::string_view text);

/// Nothing unless all of `text` is a whole number, which may have a plus sign.
std::optional<std::int64_t> whole_number_in(std::string_view text);

/// `alternative` starts the message's list of what was expected.
std::int64_t parse_whole(std::string_view flag, const std::string& text, std::int64_t least, std::int64_t most,
                         std::string_view alternative = "");

/// Two limits round a colon; one that is left out is 0 or infinite.
struct Limits {
  double least = 0;
  double most = 0;
};

/// In Hz, from such as 1.2GHz:1.3GHz.
Limits parse_band(std::string_view flag, std::string_view text);

/// In wavelengths, from such as 100:5k.
Limits parse_uv_range(std::string_view flag, std::string_view text);

/// Where a flag is absent, `precision` applies, and the library's memory limit or what the machine can spare.
RunOptions parse_run_flags(const RunFlags& flags, FloatWidth precision);

const char* precision_name(FloatWidth precision);
std::string format_bytes(double bytes);
std::string format_duration(double seconds);

/// "1 row", "2 rows".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace fringekit::cli
