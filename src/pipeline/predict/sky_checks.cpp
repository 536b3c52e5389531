#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "astro/mount.hpp"
#include "astro/separation.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "model/sky_walk.hpp"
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
void require_horizon_to_be_idle(const Sky& sky, const RowSummary& part) {
  const double lowest_used = std::sin(10 * pi / 180);
  const Vector3 pointing = unit_vector(pointing_of(*part.header).value_or(Direction{}));
  std::vector<Vector3> zeniths;
  for (const JulianDate& time : sampled_times(part)) {
    std::ranges::remove_copy_if(zeniths_at(part, time), std::back_inserter(zeniths),
                                [&](const Vector3& zenith) { return dot(pointing, zenith) < lowest_used; });
  }
  // The message names the first source that is hidden from the earliest zenith that hides any.
  struct Hidden {
    std::ptrdiff_t zenith;
    std::int64_t source;
  };
  const auto add = [&](Hidden& first, std::int64_t index, const Source& source) {
    const Vector3 to = unit_vector(source.direction);
    for (std::ptrdiff_t k = 0; k < first.zenith; ++k) {
      if (dot(to, zeniths[k]) <= 0) first = {k, index};
    }
  };
  const Hidden first =
      std::ranges::min(summarise_sources(sky, Hidden{std::ssize(zeniths), -1}, add), {}, &Hidden::zenith);
  if (first.source < 0) return;
  throw InputError(message("by the file's times and positions field ", part.header->field,
                           " goes below the horizon, so they may be made up, and it is not known whether source '",
                           sky.named(first.source).name,
                           "' has set; give --ignore-horizon to keep every source in every row"));
}

/// Counts the sources that are below the horizon at some of the sampled times. The sky is not empty.
void check_horizon(const Sky& sky, const std::vector<RowSummary>& parts) {
  std::vector<Vector3> zeniths;
  std::set<std::pair<double, double>> seen;
  std::set<int> fields_without;
  for (const RowSummary& part : parts) {
    if (!part.has_horizon) {
      const bool is_new = fields_without.insert(part.header->field).second;
      if (is_new && part.pointing_rises && part.pointing_sets) require_horizon_to_be_idle(sky, part);
      continue;
    }
    for (const JulianDate& time : sampled_times(part)) {
      if (!seen.emplace(time.day, time.fraction).second) continue;
      std::ranges::copy(zeniths_at(part, time), std::back_inserter(zeniths));
    }
  }
  if (!fields_without.empty()) {
    warn(message("by the file's times and positions, field ", *fields_without.begin(),
                 " is not always above the array's horizon, so no source is left out for being below it (such fields: ",
                 fields_without.size(), ")"));
  }
  if (zeniths.empty()) return;
  const auto is_ever = [&](bool up, const Source& source) {
    const Vector3 to = unit_vector(source.direction);
    return std::ranges::any_of(zeniths, [&](const Vector3& zenith) { return (dot(to, zenith) > 0) == up; });
  };
  const std::int64_t setting = count_sources(sky, [&](const Source& source) { return is_ever(false, source); });
  if (setting == 0) return;
  if (fields_without.empty() && !any_source(sky, [&](const Source& source) { return is_ever(true, source); })) {
    return warn(message("no source is above the horizon (the sky has ", sky.size(),
                        "), so the model is 0; --ignore-horizon keeps them"));
  }
  warn(message("sources are left out while they are below the horizon: ", setting, " of ", sky.size()));
}

/// Counts the sources beyond the circle that every cube covers however it is turned, in any tracked field and channel.
void warn_of_sources_past_cubes(const Sky& sky, const std::vector<RowSummary>& parts,
                                const SkyPredictionSettings& settings) {
  // The narrowest circle about each pointing, by its right ascension and declination.
  std::map<std::pair<double, double>, double> radii;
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
      double& least = radii.try_emplace({pointing->ra_rad, pointing->dec_rad}, radius).first->second;
      least = std::min(least, radius);
    }
  }
  if (radii.empty()) return;
  const std::int64_t count = count_sources(sky, [&](const Source& source) {
    return std::ranges::any_of(radii, [&](const auto& circle) {
      const auto& [pointing, radius] = circle;
      const Vector3 lmn = direction_cosines(source.direction, {pointing.first, pointing.second});
      return lmn[2] < 0 || std::hypot(lmn[0], lmn[1]) > radius;
    });
  });
  if (count == 0) return;
  warn(message("sources give no flux while they are outside the beam cube, as some can be: ", count, " of ",
               sky.size()));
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
  const auto count = count_sources(sky, [&](const Source& source) {
    const Vector3 to = unit_vector(source.direction);
    return std::ranges::any_of(zeniths, [&](const Vector3& up) { return dot(to, up) > 0 && dot(to, up) < height; });
  });
  if (count == 0) return;
  warn(message("sources give no flux while they are outside the beam file's zenith angles: ", count, " of ",
               sky.size()));
}

}  // namespace

void check_smearing_centre(const VisibilityHeader& header, const SkyPredictionSettings& settings) {
  if (!settings.smearing || !settings.simulation || !header.pointing || !header.phase_centre) return;
  const Observation& configured = settings.simulation->observation;
  if (configured.smearing_width_hz == 0.0 && configured.smearing_time_s == 0.0) return;
  const auto is_at_pointing = [&](const Direction& direction) {
    // This allows for a centre that was typed to four decimals of a degree.
    constexpr double same_rad = 2e-6;
    return separation_rad(direction, *header.pointing) < same_rad;
  };
  require(is_at_pointing(*header.phase_centre) || std::ranges::none_of(settings.smearing_centres, is_at_pointing),
          "field ", header.field,
          " has been shifted from the phase centre about which the configuration smears; predict before the shift, or "
          "give --smearing to smear about the new centre if the data were averaged after the shift");
}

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
  check_sources(sky, channel_hz, largest_jy);
  if (sky.size() == 0) return warn("the sky is empty, so the model is 0");
  if (settings.horizon) check_horizon(sky, parts);
  warn_of_sources_past_cubes(sky, parts, settings);
  warn_of_sources_below_fields(sky, parts, settings.beams);
}

}  // namespace fringekit::detail
