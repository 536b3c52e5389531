#pragma once

#include <string>

#include "fringekit/model/geometry.hpp"

// The dates returned here have `day` at midnight (ending in .5) and `fraction` in [0, 1). On a day that ends in a leap
// second the fraction counts 86401 seconds. Leap seconds come from the installed ERFA's table.

namespace fringekit {

/// UTC on the Gregorian calendar.
struct CalendarTime {
  int year = 2000;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  double second = 0;  ///< 60 or more only in a leap second.
};

/// Throws InputError if there is no such time.
JulianDate to_julian_date(const CalendarTime& time);

/// Rounded to a nanosecond.
CalendarTime to_calendar(const JulianDate& date);

/// Such as "2024-03-01T04:00:00.000", with 0 to 9 decimals and no zone.
std::string to_iso_8601(const JulianDate& date, int decimals = 3);

/// The date that many SI seconds later, leap seconds counted.
JulianDate add_seconds(const JulianDate& date, double seconds);

/// SI seconds from `earlier` to `later`, leap seconds counted.
double seconds_between(const JulianDate& earlier, const JulianDate& later);

}  // namespace fringekit
