#include "cli/read_flags.hpp"

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::cli {
namespace {

bool is_first_of(const char* flag, const std::string& typed, const char* first, const char* second) {
  const std::string word = detail::lower_case(typed);
  if (word == first || word == second) return word == first;
  throw InputError(fmt::format("{} is {}; expected {} or {}", flag, detail::excerpt(typed), first, second));
}

}  // namespace

ReadOptions parse_read_flags(const ReadFlags& flags) {
  ReadOptions options;
  if (flags.pol_convention) {
    const bool sum = is_first_of("--pol-convention", *flags.pol_convention, "sum", "avg");
    options.pol_convention = sum ? PolConvention::sum : PolConvention::average;
  }
  if (flags.sidereal_time) {
    const bool file = is_first_of("--sidereal-time", *flags.sidereal_time, "file", "utc");
    options.sidereal_time = file ? SiderealTime::file : SiderealTime::utc;
  }
  options.assume_jy = flags.assume_jy;
  return options;
}

std::string typed_options(const ReadFlags& flags) {
  std::string text;
  if (flags.pol_convention) text += " --pol-convention " + detail::lower_case(*flags.pol_convention);
  if (flags.sidereal_time) text += " --sidereal-time " + detail::lower_case(*flags.sidereal_time);
  return text + (flags.assume_jy ? " --assume-jy" : "");
}

}  // namespace fringekit::cli
