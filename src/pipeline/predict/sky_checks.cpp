#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "astro/mount.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/scene.hpp"
#include "pipeline/predict/model_checks.hpp"

namespace fringekit::detail {
namespace {

/// The zeniths in ICRS that a source must be above to be seen: the centre's, or those of distant antennas.
std::vector<Vector3> zeniths_at(const RowSummary& part, const JulianDate& time) {
  const Telescope& telescope = part.header->telescope;
  const Axes local = ObserverFrame(time, part.header->earth, telescope.centre_itrf_m).enu_axes();
  if (!spans_continents(telescope)) return {local.z};
  std::vector<Vector3> zeniths;
  const Axes site = site_axes(telescope.centre_itrf_m);
  for (std::size_t k = 0; k < telescope.antennas.size(); ++k) {
    if (part.has_rows[k] == 0) continue;
    zeniths.push_back(project(transposed(local), project(site, site_axes(telescope.antennas[k].itrf_m).z)));
  }
  return zeniths;
}

/// Where the pointing itself sets, either the file's times are made up and every source counts, or they are true and
/// those rows are flagged. The two differ in the other rows only for a source that is down while the pointing is high.
void require_horizon_to_be_idle(const Sky& sky, const std::vector<Vector3>& directions, const RowSummary& part) {
  const double lowest_used = std::sin(10 * pi / 180);
  const Vector3 pointing = unit_vector(pointing_of(*part.header).value_or(Direction{}));
  for (const JulianDate& time : sampled_times(part)) {
    for (const Vector3& zenith : zeniths_at(part, time)) {
      if (dot(pointing, zenith) < lowest_used) continue;
      const auto hidden = std::ranges::find_if(directions, [&](const Vector3& to) { return dot(to, zenith) <= 0; });
      if (hidden == directions.end()) continue;
      throw InputError(message("by the file's times and positions field ", part.header->field,
                               " goes below the horizon, so they may be made up, and it is not known whether source '",
                               sky.sources[hidden - directions.begin()].name,
                               "' has set; give --ignore-horizon to keep every source in every row"));
    }
  }
}

/// Counts the sources that are below the horizon at some of the sampled times.
void check_horizon(const Sky& sky, const std::vector<RowSummary>& parts) {
  std::vector<Vector3> directions;
  directions.reserve(sky.sources.size());
  for (const Source& source : sky.sources) directions.push_back(unit_vector(source.direction));
  std::vector<bool> sets(directions.size()), rises(directions.size());
  std::set<std::pair<double, double>> seen;
  std::set<int> fields_without;
  for (const RowSummary& part : parts) {
    if (!part.has_horizon) {
      const bool is_new = fields_without.insert(part.header->field).second;
      if (is_new && part.pointing_rises && part.pointing_sets) require_horizon_to_be_idle(sky, directions, part);
      continue;
    }
    for (const JulianDate& time : sampled_times(part)) {
      if (!seen.emplace(time.day, time.fraction).second) continue;
      for (const Vector3& zenith : zeniths_at(part, time)) {
        for (std::size_t k = 0; k < directions.size(); ++k) (dot(directions[k], zenith) > 0 ? rises : sets)[k] = true;
      }
    }
  }
  if (!fields_without.empty()) {
    warn(message("by the file's times and positions, field ", *fields_without.begin(),
                 " is not always above the array's horizon, so no source is left out for being below it (such fields: ",
                 fields_without.size(), ")"));
  }
  const auto setting = std::count(sets.begin(), sets.end(), true);
  if (setting == 0) return;
  if (fields_without.empty() && std::count(rises.begin(), rises.end(), true) == 0) {
    return warn(message("no source is above the horizon (the sky has ", sky.sources.size(),
                        "), so the model is 0; --ignore-horizon keeps them"));
  }
  warn(message("sources are left out while they are below the horizon: ", setting, " of ", sky.sources.size()));
}

/// Counts the sources beyond the circle that every cube covers however it is turned, in any tracked field and channel.
void warn_of_sources_past_cubes(const Sky& sky, const std::vector<RowSummary>& parts,
                                const SkyPredictionSettings& settings) {
  std::vector<bool> outside(sky.sources.size());
  for (const Beam& beam : settings.beams) {
    const auto* const cube = std::get_if<TabulatedBeam>(&beam);
    if (cube == nullptr || cube->frequency_hz.empty()) continue;
    const auto reach = [](const std::array<double, 2>& ends) {
      return std::min(-std::min(ends[0], ends[1]), std::max(ends[0], ends[1]));
    };
    for (const RowSummary& part : parts) {
      const VisibilityHeader& header = *part.header;
      const std::optional<Direction> pointing = pointing_of(header);
      if (!pointing || looks_at_zenith(header, settings)) continue;
      // Beyond its planes the beam's width goes as 1 / frequency.
      const double hz = *std::max_element(header.frequency_hz.begin(), header.frequency_hz.end());
      const double scale = hz / std::min(std::max(hz, cube->frequency_hz.front()), cube->frequency_hz.back());
      const double radius = std::min(reach(cube->l_extent), reach(cube->m_extent)) / scale;
      for (std::size_t k = 0; k < outside.size(); ++k) {
        const Vector3 lmn = direction_cosines(sky.sources[k].direction, *pointing);
        if (lmn[2] < 0 || std::hypot(lmn[0], lmn[1]) > radius) outside[k] = true;
      }
    }
  }
  if (const auto count = std::count(outside.begin(), outside.end(), true); count > 0) {
    warn(message("sources give no flux while they are outside the beam cube, as some can be: ", count, " of ",
                 outside.size()));
  }
}

/// Counts the sources that are up, but lower than the last zenith angle of an E-field beam.
void warn_of_sources_below_fields(const Sky& sky, const std::vector<RowSummary>& parts,
                                  const std::vector<Beam>& beams) {
  double height = 0;
  for (const Beam& beam : beams) {
    if (const auto* field = std::get_if<FieldBeam>(&beam)) height = std::max(height, lowest_height(*field));
  }
  if (height == 0) return;
  std::vector<Vector3> zeniths;
  for (const RowSummary& part : parts) {
    for (const JulianDate& time : sampled_times(part))
      std::ranges::copy(zeniths_at(part, time), std::back_inserter(zeniths));
  }
  const auto count = std::ranges::count_if(sky.sources, [&](const Source& source) {
    const Vector3 to = unit_vector(source.direction);
    return std::ranges::any_of(zeniths, [&](const Vector3& up) { return dot(to, up) > 0 && dot(to, up) < height; });
  });
  if (count == 0) return;
  warn(message("sources give no flux while they are outside the beam file's zenith angles: ", count, " of ",
               sky.sources.size()));
}

}  // namespace

void check_predicted_sky(const Sky& sky, const std::vector<RowSummary>& parts, const SkyPredictionSettings& settings,
                         double largest_jy) {
  std::set<double> all_hz;
  for (const RowSummary& part : parts) {
    const VisibilityHeader& header = *part.header;
    require(!settings.smearing || header.channel_width_hz.size() == header.frequency_hz.size(),
            "smearing needs the width of every channel");
    all_hz.insert(header.frequency_hz.begin(), header.frequency_hz.end());
  }
  const std::vector<double> channel_hz(all_hz.begin(), all_hz.end());
  for (const Source& source : sky.sources) check_source(source, channel_hz, largest_jy);
  if (sky.sources.empty()) return warn("the sky is empty, so the model is 0");
  if (settings.horizon) check_horizon(sky, parts);
  warn_of_sources_past_cubes(sky, parts, settings);
  warn_of_sources_below_fields(sky, parts, settings.beams);
}

}  // namespace fringekit::detail
