#include "stream/row_summary.hpp"

#include <algorithm>
#include <cmath>

#include "astro/mount.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/astro/time.hpp"

namespace fringekit::detail {
namespace {

bool is_during(const Observation& observation, const JulianDate& time) {
  if (observation.times == 0) return false;
  const double since_s = seconds_between(observation.start, time);
  return since_s >= 0 && since_s <= static_cast<double>(observation.times) * observation.integration_s;
}

}  // namespace

EarthTracker::EarthTracker(const VisibilityHeader& header) : EarthTracker(header, header.phase_centre) {}

EarthTracker::EarthTracker(const VisibilityHeader& header, const std::optional<Direction>& centre)
    : header_(header), centre_(centre), site_(site_axes(header.telescope.centre_itrf_m)) {}

const EarthAxes& EarthTracker::at(const JulianDate& time) {
  const auto [entry, is_new] = known_.try_emplace({time.day, time.fraction});
  if (is_new) {
    const Axes uvw =
        centre_ ? ObserverFrame(time, header_.earth, header_.telescope.centre_itrf_m).uvw_axes(*centre_) : site_;
    entry->second = {uvw, project(uvw, site_.z), project(uvw, {0, 0, 1})};
  }
  return entry->second;
}

std::vector<JulianDate> EarthTracker::times() const {
  std::vector<JulianDate> times;
  times.reserve(known_.size());
  for (const auto& [time, axes] : known_) times.push_back({time.first, time.second});
  std::stable_sort(times.begin(), times.end(),
                   [](const JulianDate& a, const JulianDate& b) { return a.day + a.fraction < b.day + b.fraction; });
  return times;
}

RowSummary summarise_rows(VisibilitySource& source, const VisibilityHeader& header) {
  constexpr std::int64_t rows_at_once = 1 << 13;
  const std::vector<Antenna>& antennas = header.telescope.antennas;
  RowSummary survey;
  survey.header = &header;
  survey.has_rows.resize(antennas.size());
  const Vector3 pointing = header.phase_centre && header.pointing
                               ? direction_cosines(*header.pointing, *header.phase_centre)
                               : Vector3{0, 0, 1};
  const bool far_apart = spans_continents(header.telescope);
  std::vector<Vector3> own_zeniths;
  for (std::size_t k = 0; far_apart && k < antennas.size(); ++k) own_zeniths.push_back(site_axes(antennas[k].itrf_m).z);

  double lowest_sine = 1, longest_squared = 0;
  const auto look_from = [&](const Vector3& zenith) {
    lowest_sine = std::min(lowest_sine, zenith[2]);
    (dot(zenith, pointing) > 0 ? survey.pointing_rises : survey.pointing_sets) = true;
  };
  EarthTracker earth(header);
  const EarthAxes* axes = nullptr;
  JulianDate time;
  std::int64_t changes_of_time = 0;
  std::vector<VisibilityRow> rows;
  for (std::int64_t first = 0; first < header.rows; first += rows_at_once) {
    source.read_rows(first, std::min(rows_at_once, header.rows - first), rows);
    for (const VisibilityRow& row : rows) {
      if (axes == nullptr || row.time.day != time.day || row.time.fraction != time.fraction) {
        time = row.time;
        axes = &earth.at(time);
        ++changes_of_time;
        if (!far_apart) look_from(axes->zenith);
      }
      for (const std::int32_t antenna : {row.antenna1, row.antenna2}) {
        // A caller's own source need not list its antennas, which only a beam looks up.
        if (antenna < 0 || antenna >= std::ssize(antennas)) continue;
        survey.has_rows[antenna] = 1;
        if (far_apart) look_from(project(axes->uvw, own_zeniths[antenna]));
      }
      survey.shortest_integration_s = std::min(survey.shortest_integration_s, row.integration_s);
      survey.longest_integration_s = std::max(survey.longest_integration_s, row.integration_s);
      if (std::isfinite(row.uvw_m[0] + row.uvw_m[1] + row.uvw_m[2])) {
        longest_squared = std::max(longest_squared, dot(row.uvw_m, row.uvw_m));
      } else {
        ++survey.unplaced_rows;
      }
    }
  }
  survey.times = earth.times();
  survey.in_time_order = changes_of_time <= 2 * std::ssize(survey.times);
  survey.longest_baseline_m = std::sqrt(longest_squared);
  survey.lowest_altitude_rad = std::asin(std::max(lowest_sine, -1.0));
  return survey;
}

void settle_horizon(std::vector<RowSummary>& parts, const Observation* simulated) {
  constexpr double deepest_centre_m = -50e3;
  for (RowSummary& part : parts) {
    const VisibilityHeader& header = *part.header;
    const bool is_ours = header.history.find("Simulated by fringekit") != std::string::npos;
    const bool trusted = !part.pointing_sets || (is_ours && part.pointing_rises) ||
                         (simulated != nullptr && is_during(*simulated, part.times.front()));
    part.has_horizon = trusted && to_geodetic(header.telescope.centre_itrf_m).height_m > deepest_centre_m;
  }
}

std::vector<JulianDate> sampled_times(const RowSummary& part) {
  const auto step_of = [](const JulianDate& time) { return std::floor((time.day + time.fraction) * 144); };
  std::vector<JulianDate> times;
  for (const JulianDate& time : part.times) {
    if (times.empty() || step_of(time) != step_of(times.back()) || &time == &part.times.back()) times.push_back(time);
  }
  return times;
}

}  // namespace fringekit::detail
