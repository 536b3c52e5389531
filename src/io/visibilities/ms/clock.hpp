#pragma once

#include <cmath>

#include "fringekit/astro/time.hpp"
#include "io/visibilities/ms/tables.hpp"

namespace fringekit::detail::ms {

/// An integer keyword of the main table. A set of fringekit's that lacks it has format 1, in which the 86401 seconds of
/// a day with a leap second were squeezed into 86400.
inline constexpr const char* format_keyword = "FRINGEKIT_FORMAT";
inline constexpr int format_version = 2;

/// Converts between dates and casacore's UTC, which is the day's number times 86400 plus the seconds since midnight.
/// A date's fraction counts 86401 seconds on a day with a leap second, so the two differ by up to a second then.
class Clock {
 public:
  double seconds(const JulianDate& date) {
    const double days = date.day - mjd_origin;
    const double whole = std::floor(days + date.fraction);
    return whole * day_s + (days - whole + date.fraction) * length_s(whole);
  }

  JulianDate date(double seconds) {
    const double whole = std::floor(seconds / day_s);
    return {mjd_origin + whole, (seconds - whole * day_s) / length_s(whole)};
  }

 private:
  double length_s(double day) {
    // Leap seconds began in 1972, and no table reaches the year 3000.
    constexpr double first_day = 41317, last_day = 416787;
    if (!(day >= first_day && day < last_day)) return day_s;
    if (day != day_) {
      day_ = day;
      length_s_ = std::round(seconds_between({mjd_origin + day, 0}, {mjd_origin + day + 1, 0}));
    }
    return length_s_;
  }

  // The last day that was looked up.
  double day_ = 0;
  double length_s_ = day_s;
};

}  // namespace fringekit::detail::ms
