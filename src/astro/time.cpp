#include "fringekit/astro/time.hpp"

#include <erfa.h>
#include <erfam.h>
#include <fmt/format.h>

#include <cmath>

#include "astro/time_scales.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit {
namespace {

[[noreturn]] void throw_bad_date(const JulianDate& date) {
  throw InputError(fmt::format("the Julian date {} is outside the calendar", date.day + date.fraction));
}

// ERFA's range checks let NaN through.
JulianDate from_midnight(const JulianDate& date) {
  if (!std::isfinite(date.day + date.fraction)) throw_bad_date(date);
  CalendarTime time;
  JulianDate split;
  if (eraJd2cal(date.day, date.fraction, &time.year, &time.month, &time.day, &split.fraction) != 0)
    throw_bad_date(date);
  double origin = 0;
  if (eraCal2jd(time.year, time.month, time.day, &origin, &split.day) != 0) throw_bad_date(date);
  split.day += origin;
  return split;
}

CalendarTime rounded_calendar(const JulianDate& date, int decimals) {
  const JulianDate utc = from_midnight(date);
  CalendarTime time;
  int clock[4];
  if (eraD2dtf("UTC", decimals, utc.day, utc.fraction, &time.year, &time.month, &time.day, clock) < 0) {
    throw_bad_date(date);
  }
  time.hour = clock[0];
  time.minute = clock[1];
  time.second = clock[2] + clock[3] / std::pow(10.0, decimals);
  return time;
}

}  // namespace

JulianDate detail::utc_to_tai(const JulianDate& utc) {
  const JulianDate split = from_midnight(utc);
  JulianDate tai;
  if (eraUtctai(split.day, split.fraction, &tai.day, &tai.fraction) < 0) throw_bad_date(utc);
  return tai;
}

JulianDate to_julian_date(const CalendarTime& time) {
  JulianDate date;
  const int status =
      eraDtf2d("UTC", time.year, time.month, time.day, time.hour, time.minute, time.second, &date.day, &date.fraction);
  // Status 1 only says that the year is beyond the table of leap seconds.
  if (status < 0 || status > 1 || std::isnan(time.second)) {
    throw InputError(fmt::format("there is no UTC time {:04}-{:02}-{:02}T{:02}:{:02}:{:06.3f}", time.year, time.month,
                                 time.day, time.hour, time.minute, time.second));
  }
  return date;
}

CalendarTime to_calendar(const JulianDate& date) { return rounded_calendar(date, 9); }

std::string to_iso_8601(const JulianDate& date, int decimals) {
  if (decimals < 0 || decimals > 9) throw InputError(fmt::format("decimals is {}; expected 0 to 9", decimals));
  const CalendarTime time = rounded_calendar(date, decimals);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:0{}.{}f}", time.year, time.month, time.day, time.hour,
                     time.minute, time.second, decimals == 0 ? 2 : decimals + 3, decimals);
}

JulianDate add_seconds(const JulianDate& date, double seconds) {
  JulianDate tai = detail::utc_to_tai(date);
  // Whole days go into the large part, so that the fraction keeps its digits.
  const double days = std::trunc(seconds / ERFA_DAYSEC);
  tai = from_midnight({tai.day + days, tai.fraction + (seconds - days * ERFA_DAYSEC) / ERFA_DAYSEC});
  JulianDate utc;
  if (eraTaiutc(tai.day, tai.fraction, &utc.day, &utc.fraction) < 0) throw_bad_date(tai);
  return from_midnight(utc);
}

double seconds_between(const JulianDate& earlier, const JulianDate& later) {
  const JulianDate from = detail::utc_to_tai(earlier);
  const JulianDate to = detail::utc_to_tai(later);
  return (to.day - from.day) * ERFA_DAYSEC + (to.fraction - from.fraction) * ERFA_DAYSEC;
}

}  // namespace fringekit
