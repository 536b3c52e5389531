#include "fringekit/astro/scheduling.hpp"

#include <algorithm>
#include <cmath>

#include "astro/mount.hpp"
#include "astro/oskar.hpp"
#include "core/message.hpp"
#include "fringekit/astro/frame.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/core/constants.hpp"

namespace fringekit {

LocalPlace local_place(const Telescope& telescope, const Observation& observation, const Direction& direction,
                       double time_s) {
  const JulianDate time = add_seconds(observation.start, time_s);
  if (observation.conventions == Conventions::standard) {
    const ObserverFrame frame(time, observation.earth, telescope.centre_itrf_m);
    return {std::remainder(frame.lst_rad() - frame.apparent(direction).ra_rad, 2 * pi),
            frame.horizontal(direction).altitude_rad};
  }
  const Geodetic site = to_geodetic(telescope.centre_itrf_m);
  const double hour_angle_rad = detail::oskar_sidereal_time_rad(time) + site.longitude_rad - direction.ra_rad;
  const double height = std::sin(site.latitude_rad) * std::sin(direction.dec_rad) +
                        std::cos(site.latitude_rad) * std::cos(direction.dec_rad) * std::cos(hour_angle_rad);
  return {std::remainder(hour_angle_rad, 2 * pi), std::asin(std::clamp(height, -1.0, 1.0))};
}

double next_hour_angle_s(const Telescope& telescope, const Observation& observation, const Direction& direction,
                         double hour_angle_rad, double earliest_s) {
  constexpr double step_s = 1e-3, sidereal_day_s = 2 * pi / earth_rate_rad_per_s;
  const auto still_to_go_s = [&](double time_s) {
    const double now_rad = local_place(telescope, observation, direction, time_s).hour_angle_rad;
    return std::remainder(hour_angle_rad - now_rad, 2 * pi) / earth_rate_rad_per_s;
  };
  double time_s = earliest_s + still_to_go_s(earliest_s);
  if (time_s < earliest_s - step_s) time_s += sidereal_day_s;
  // The apparent place moves a little during the wait.
  for (int round = 0; round < 2; ++round) time_s += still_to_go_s(time_s);
  // Whole milliseconds are the same on every machine.
  return std::max(earliest_s, std::round(time_s / step_s) * step_s);
}

std::vector<Scan> scans_above(const Telescope& telescope, const Observation& observation, const Schedule& schedule,
                              double elevation_rad) {
  using detail::require;
  check_scans(schedule, observation);
  require(std::abs(elevation_rad) <= pi / 2, "the least elevation must be from -90 to 90 degrees");
  require(!observation.drift, "a drift scan looks at the zenith, and takes no least elevation");
  require(!detail::spans_continents(telescope),
          "the antennas are too far apart to share an elevation; give the times of the scans instead");
  const double integration_s = observation.integration_s;
  const double fastest_change_rad = 1.01 * earth_rate_rad_per_s * integration_s;
  std::vector<Scan> kept;
  for (const Scan& scan : schedule.scans) {
    bool was_high = false;
    for (std::int64_t time = 0; time < scan.times;) {
      const double start_s = scan.start_s + static_cast<double>(time) * integration_s;
      const Direction& centre = schedule.fields[scan.field].centre;
      const double margin_rad =
          local_place(telescope, observation, centre, start_s + integration_s / 2).elevation_rad - elevation_rad;
      // The field cannot cross the limit within these integrations.
      const auto alike = static_cast<std::int64_t>(
          std::min(static_cast<double>(scan.times - time), 1 + std::abs(margin_rad) / fastest_change_rad));
      const bool is_high = margin_rad >= 0;
      if (is_high && !was_high) kept.push_back({scan.field, start_s, 0, scan.intent});
      if (is_high) kept.back().times += alike;
      was_high = is_high;
      time += alike;
    }
  }
  if (!kept.empty()) return kept;
  const Scan& first = schedule.scans.front();
  const LocalPlace place = local_place(telescope, observation, schedule.fields[first.field].centre, first.start_s);
  throw InputError(detail::message("no field is as high as ", elevation_rad * 180 / pi,
                                   " degrees during its scans; the first starts at an elevation of ",
                                   std::round(place.elevation_rad * 1800 / pi) / 10, " degrees and an hour angle of ",
                                   std::round(place.hour_angle_rad * 120 / pi) / 10, " h"));
}

Observation observation_of(const Observation& whole, const Schedule& schedule, std::int64_t scan, std::int64_t window) {
  const Scan& its_scan = schedule.scans.at(scan);
  const Field& field = schedule.fields.at(its_scan.field);
  const SpectralWindow& band = schedule.windows.at(window);
  Observation observation = whole;
  observation.phase_centre = field.centre;
  observation.field_name = field.name;
  if (its_scan.start_s != 0) observation.start = add_seconds(whole.start, its_scan.start_s);
  observation.times = its_scan.times;
  observation.first_frequency_hz = band.first_frequency_hz;
  observation.channel_width_hz = band.channel_width_hz;
  observation.channels = band.channels;
  return observation;
}

}  // namespace fringekit
