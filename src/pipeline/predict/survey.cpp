#include "pipeline/predict/survey.hpp"

#include <algorithm>
#include <cmath>

#include "astro/mount.hpp"

namespace fringekit::detail {

EarthTracker::EarthTracker(const VisibilityHeader& header)
    : header_(header), site_(site_axes(header.telescope.centre_itrf_m)) {}

EarthAxes EarthTracker::at(const JulianDate& time) {
  constexpr std::size_t most_kept = 1 << 14;
  if (known_.size() > most_kept) known_.clear();
  const auto [entry, is_new] = known_.try_emplace({time.day, time.fraction});
  if (is_new) {
    const Axes uvw =
        header_.phase_centre
            ? ObserverFrame(time, header_.earth, header_.telescope.centre_itrf_m).uvw_axes(*header_.phase_centre)
            : site_;
    entry->second = {project(uvw, site_.z), project(uvw, {0, 0, 1})};
  }
  return entry->second;
}

PartSurvey survey_part(VisibilitySource& source) {
  constexpr std::int64_t rows_at_once = 1 << 13;
  constexpr double moments_per_day = 144;
  const VisibilityHeader& header = source.header();
  PartSurvey survey;
  survey.header = &header;
  EarthTracker earth(header);
  std::map<double, JulianDate> moments;
  double lowest_sine = 1;
  std::vector<VisibilityRow> rows;
  for (std::int64_t first = 0; first < header.rows; first += rows_at_once) {
    source.read_rows(first, std::min(rows_at_once, header.rows - first), rows);
    if (first == 0) survey.first_time = rows.front().time;
    for (const VisibilityRow& row : rows) {
      lowest_sine = std::min(lowest_sine, earth.at(row.time).zenith[2]);
      moments.try_emplace(std::floor((row.time.day + row.time.fraction) * moments_per_day), row.time);
      if (!std::isfinite(row.uvw_m[0] + row.uvw_m[1] + row.uvw_m[2])) ++survey.unplaced_rows;
    }
  }
  for (const auto& [step, time] : moments) survey.moments.push_back(time);
  constexpr double deepest_centre_m = -50e3;
  survey.lowest_altitude_rad = std::asin(std::max(lowest_sine, -1.0));
  survey.has_horizon = lowest_sine > 0 && to_geodetic(header.telescope.centre_itrf_m).height_m > deepest_centre_m;
  return survey;
}

}  // namespace fringekit::detail
