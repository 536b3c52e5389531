#include "io/text/times.hpp"

#include <algorithm>
#include <cmath>

#include "astro/mjd.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {

std::vector<double> numbers_between(std::string_view text, std::string_view separators) {
  std::vector<double> numbers;
  while (!(text = trim(text)).empty()) {
    const std::size_t end = text.find_first_of(separators);
    const auto number = number_in(trim(text.substr(0, end)));
    if (!number || *number < 0) return {};
    numbers.push_back(*number);
    text = end == std::string_view::npos ? std::string_view() : text.substr(end + 1);
  }
  return numbers;
}

std::optional<JulianDate> time_in(std::string_view text) {
  constexpr double last_mjd = 2'973'483;  // The end of the year 9999.
  if (const auto mjd = number_in(trim(text))) {
    if (*mjd < 0 || *mjd > last_mjd) return std::nullopt;
    return JulianDate{mjd_origin + std::floor(*mjd), *mjd - std::floor(*mjd)};
  }
  std::vector<double> parts = numbers_between(trim(text, "Zz"), "-/ Tt:");
  const auto is_whole = [](double part) { return part == std::floor(part) && part < 1e4; };
  if (parts.size() != 6 || !std::all_of(parts.begin(), parts.end() - 1, is_whole)) return std::nullopt;
  // With slashes, a year at the end leaves open whether the day or the month is first.
  if (parts[2] > 999 && text.find('/') == std::string_view::npos) std::swap(parts[0], parts[2]);
  if (parts[0] <= 999) return std::nullopt;
  const auto whole = [&](int k) { return static_cast<int>(parts[k]); };
  try {
    return to_julian_date({whole(0), whole(1), whole(2), whole(3), whole(4), parts[5]});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace fringekit::detail
