#include <algorithm>
#include <cmath>
#include <set>

#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "pipeline/predict/survey.hpp"
#include "pipeline/simulate/checks.hpp"

namespace fringekit::detail {
namespace {

/// Counts the sources that are below the horizon at some of the sampled times, and at all of them.
void warn_of_hidden_sources(const Sky& sky, const std::vector<PartSurvey>& parts) {
  std::vector<Vector3> directions;
  directions.reserve(sky.sources.size());
  for (const Source& source : sky.sources) directions.push_back(unit_vector(source.direction));
  std::vector<bool> sets(directions.size()), rises(directions.size());
  std::set<std::pair<double, double>> seen;
  std::set<int> fields_without;
  for (const PartSurvey& part : parts) {
    if (!part.has_horizon) {
      fields_without.insert(part.header->field);
      continue;
    }
    for (const JulianDate& time : part.moments) {
      if (!seen.emplace(time.day, time.fraction).second) continue;
      const Vector3 zenith = ObserverFrame(time, part.header->earth, part.header->telescope.centre_itrf_m).enu_axes().z;
      for (std::size_t k = 0; k < directions.size(); ++k) (dot(directions[k], zenith) > 0 ? rises : sets)[k] = true;
    }
  }
  if (!fields_without.empty()) {
    warn(message("by the file's times and positions, field ", *fields_without.begin(),
                 " is not always above the array's horizon, so no source is left out for being below it (such fields: ",
                 fields_without.size(), ")"));
  }
  const auto setting = std::count(sets.begin(), sets.end(), true);
  if (setting == 0) return;
  if (std::count(rises.begin(), rises.end(), true) == 0) {
    warn(message("no source is above the horizon (the sky has ", sky.sources.size(),
                 "), so the model is 0; --ignore-horizon keeps them"));
  } else {
    warn(message("sources are left out while they are below the horizon: ", setting, " of ", sky.sources.size()));
  }
}

/// Counts the sources beyond the circle that every cube covers however it is turned, in any tracked field and channel.
void warn_of_sources_past_cubes(const Sky& sky, const std::vector<PartSurvey>& parts, const std::vector<Beam>& beams) {
  std::vector<bool> outside(sky.sources.size());
  for (const Beam& beam : beams) {
    const auto* const cube = std::get_if<TabulatedBeam>(&beam);
    if (cube == nullptr || cube->frequency_hz.empty()) continue;
    const auto reach = [](const std::array<double, 2>& ends) {
      return std::min(-std::min(ends[0], ends[1]), std::max(ends[0], ends[1]));
    };
    for (const PartSurvey& part : parts) {
      const VisibilityHeader& header = *part.header;
      if (!header.phase_centre) continue;
      // Beyond its planes the beam's width goes as 1 / frequency.
      const double hz = *std::max_element(header.frequency_hz.begin(), header.frequency_hz.end());
      const double scale = hz / std::min(std::max(hz, cube->frequency_hz.front()), cube->frequency_hz.back());
      const double radius = std::min(reach(cube->l_extent), reach(cube->m_extent)) / scale;
      for (std::size_t k = 0; k < outside.size(); ++k) {
        const Vector3 lmn = direction_cosines(sky.sources[k].direction, *header.phase_centre);
        if (lmn[2] < 0 || std::hypot(lmn[0], lmn[1]) > radius) outside[k] = true;
      }
    }
  }
  if (const auto count = std::count(outside.begin(), outside.end(), true); count > 0) {
    warn(message("sources that can fall outside the beam cube take the value at its edge there: ", count, " of ",
                 outside.size()));
  }
}

}  // namespace

void check_predicted_sky(const Sky& sky, const std::vector<PartSurvey>& parts, const SkyPredictionSettings& settings,
                         double largest_jy) {
  std::set<double> all_hz;
  for (const PartSurvey& part : parts) {
    const VisibilityHeader& header = *part.header;
    require(!settings.smearing || header.channel_width_hz.size() == header.frequency_hz.size(),
            "smearing needs the width of every channel");
    all_hz.insert(header.frequency_hz.begin(), header.frequency_hz.end());
  }
  const std::vector<double> channel_hz(all_hz.begin(), all_hz.end());
  for (const Source& source : sky.sources) check_source(source, channel_hz, largest_jy);
  if (sky.sources.empty()) return warn("the sky is empty, so the model is 0");
  if (settings.horizon) warn_of_hidden_sources(sky, parts);
  warn_of_sources_past_cubes(sky, parts, settings.beams);
}

}  // namespace fringekit::detail
