#include "pipeline/simulate/survey.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/message.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/beam/cube.hpp"
#include "fringekit/core/interrupt.hpp"
#include "fringekit/core/math.hpp"
#include "model/sky_walk.hpp"
#include "operators/scene/ionosphere_checks.hpp"
#include "operators/scene/steering.hpp"
#include "pipeline/simulate/flags.hpp"
#include "pipeline/simulate/solved_sum.hpp"
#include "stream/ranks.hpp"

namespace fringekit::detail {
namespace {

/// Finds the sources that fall outside a beam cube for some antenna and channel while they are up.
class CubeCoverage {
 public:
  CubeCoverage(const Scene& scene, int beam, const TabulatedBeam& cube)
      : scene_(scene), beam_(beam), l_(covered_interval(cube.l_extent)), m_(covered_interval(cube.m_extent)) {
    const Observation& observation = scene.simulation().observation;
    const auto scale = [&](Index channel) {
      return bracket_frequency(cube.frequency_hz.data(), std::ssize(cube.frequency_hz),
                               channel_frequency_hz(observation, channel))
          .coordinate_scale;
    };
    scales_ = {scale(0), scale(observation.channels - 1)};
    always_inside_ = std::min({-l_[0], l_[1], -m_[0], m_[1]}) / std::max(scales_[0], scales_[1]);
  }

  void mark(const Moment& moment, std::vector<bool>& outside) const {
    const Simulation& simulation = scene_.simulation();
    std::vector<math::SinCos<double>> turns;
    for (Index antenna = 0; antenna < scene_.antennas(); ++antenna) {
      if (beam_index(simulation, simulation.telescope.antennas[antenna]) != beam_) continue;
      turns.push_back(math::sincos(moment.mount_angle_rad[antenna]));
    }
    if (turns.empty()) return;
    for (const std::int32_t source : moment.risen) {
      if (!outside[source])
        outside[source] = is_outside(project(moment.uvw_in_catalogue, scene_.position(source)), turns);
    }
  }

 private:
  using Interval = std::array<double, 2>;

  bool is_outside(const Vector3& lmn, const std::vector<math::SinCos<double>>& turns) const {
    if (lmn[2] < 0) return true;
    if (std::sqrt(lmn[0] * lmn[0] + lmn[1] * lmn[1]) <= always_inside_) return false;
    for (const auto& turn : turns) {
      for (const double scale : scales_) {
        const double l = scale * (lmn[0] * turn.cos - lmn[1] * turn.sin);
        const double m = scale * (lmn[0] * turn.sin + lmn[1] * turn.cos);
        if (l < l_[0] || l > l_[1] || m < m_[0] || m > m_[1]) return true;
      }
    }
    return false;
  }

  const Scene& scene_;
  int beam_;
  Interval l_;
  Interval m_;
  Interval scales_{};         // Of the band's two ends; the other channels lie between them.
  double always_inside_ = 0;  // The radius in (l, m) that no turn or channel takes outside.
};

/// Marks the sources that are up but lower than `height`, where an E-field beam ends.
void mark_low_sources(const Scene& scene, const Moment& moment, double height, std::vector<bool>& outside) {
  const Vector3 zenith = project(transposed(moment.uvw_in_catalogue), project(moment.uvw, scene.site(0).z));
  for (const std::int32_t source : moment.risen) {
    if (dot(scene.position(source), zenith) < height) outside[source] = true;
  }
}

Index count_marked_anywhere(const std::vector<bool>& marks, const Ranks& ranks) {
  std::vector<float> ranks_marking(marks.begin(), marks.end());
  ranks.sum(ranks_marking);
  return std::ssize(marks) - std::ranges::count(ranks_marking, 0.0F);
}

/// Counts the drawn sources that ever rise, and those that are ever up but lower than `field_height`. Each rank takes
/// some of the sources, at all times.
std::array<Index, 2> count_drawn_sources(const Scene& scene, const DrawnSky& drawn, double field_height,
                                         const Ranks& ranks) {
  if (!drawn) return {};
  std::vector<Horizon> horizons;
  horizons.reserve(scene.observation().times);
  for (Index time = 0; time < scene.observation().times; ++time)
    horizons.push_back(scene.horizon(scene.oriented(time)));
  const bool clips = scene.observation().horizon_clip;
  const Axes axes = drawn.task.axes();
  std::atomic<Index> risen = 0, low = 0;
  for (const std::vector<std::int32_t>& members : drawn.parts->drawn) {
    for_each_range(std::ssize(members), sources_in_range, [&](Index first, Index end) {
      if (first / sources_in_range % ranks.count() != ranks.rank()) return;
      Source scratch;
      std::array<Index, 2> own{};
      for (Index k = first; k < end; ++k) {
        const Direction& direction = drawn.whole->at(members[k], scratch).direction;
        const Vector3 position = project(axes, rough_unit_vector(direction));
        const auto is_up = [&](const Horizon& horizon) { return !clips || horizon.is_up(position, direction); };
        const auto is_low = [&](const Horizon& horizon) {
          return dot(position, horizon.zenith) < field_height && is_up(horizon);
        };
        own[0] += std::ranges::any_of(horizons, is_up) ? 1 : 0;
        own[1] += field_height > 0 && std::ranges::any_of(horizons, is_low) ? 1 : 0;
      }
      risen += own[0];
      low += own[1];
    });
  }
  std::array<Index, 2> counts{risen, low};
  ranks.sum(counts);
  return counts;
}

}  // namespace

SkySurvey survey_sky(const Scene& scene, const DrawnSky& drawn, const Ranks& ranks) {
  const Simulation& simulation = scene.simulation();
  const Index times = simulation.observation.times;
  std::vector<CubeCoverage> cubes;
  double field_height = 0;
  for (int index = 0; index < beam_count(simulation); ++index) {
    const Beam& beam = beam_at(simulation, index);
    if (const auto* cube = std::get_if<TabulatedBeam>(&beam)) cubes.emplace_back(scene, index, *cube);
    if (const auto* field = std::get_if<FieldBeam>(&beam)) field_height = std::max(field_height, lowest_height(*field));
  }
  std::optional<ScreenCoverage> screen;
  if (simulation.ionosphere) screen.emplace(scene);
  ScreenFaults screen_faults{};
  const bool has_unsolved = simulation.solutions && check_scene_solutions(scene);
  SkySurvey survey;
  std::vector<bool> leaves_beam(scene.sources());
  std::vector<bool> rises(scene.sources());
  std::array<Index, 2> counts{};
  auto& [times_centre_is_lost, times_in_leap_second] = counts;
  for (Index time = ranks.rank(); time < times; time += ranks.count()) {
    check_interrupt();
    const Moment moment = scene.moment(time);
    bool is_lost = false;
    for (Index antenna = 0; antenna < scene.antennas(); ++antenna) is_lost |= scene.has_lost_centre(moment, antenna);
    check_steered_dishes(scene, moment);
    if (is_lost) ++times_centre_is_lost;
    if (to_calendar(moment.time).second >= 60) ++times_in_leap_second;
    for (const std::int32_t source : moment.risen) rises[source] = true;
    for (const CubeCoverage& cube : cubes) cube.mark(moment, leaves_beam);
    if (screen) screen->add(moment, screen_faults);
    if (field_height > 0) mark_low_sources(scene, moment, field_height, leaves_beam);
    survey.risen_over_times += static_cast<double>(moment.risen.size());
  }

  ranks.sum(std::span(&survey.risen_over_times, 1));
  ranks.sum(counts);
  if (screen) {
    ranks.sum(screen_faults);
    screen->give_warnings(screen_faults);
  }
  const auto [drawn_risen, drawn_low] = count_drawn_sources(scene, drawn, field_height, ranks);
  survey.ever_risen = count_marked_anywhere(rises, ranks) + drawn_risen;
  survey.ever_outside_beam = count_marked_anywhere(leaves_beam, ranks) + drawn_low;
  survey.has_flags = times_centre_is_lost > 0 || has_filter(simulation.observation) || has_unsolved;
  survey.has_time_in_leap_second = times_in_leap_second > 0;
  survey.times_centre_is_lost = times_centre_is_lost;
  return survey;
}

void warn_of(const SkySurvey& survey, const Simulation& simulation, std::int64_t times) {
  const char* const result = simulation.noise ? "the visibilities hold only noise" : "every visibility is 0";
  const Index sources = simulation.sky.size();
  if (sources == 0) {
    warn(message("the sky is empty, so ", result));
  } else if (survey.ever_risen == 0) {
    warn(message("no source is above the horizon at any time (the sky has ", sources, "), so ", result));
  }
  if (survey.times_centre_is_lost > 0) {
    warn(message(simulation.steering.empty() ? "the phase centre" : "the phase centre or the pointing",
                 " is below the horizon of one antenna or more at ", survey.times_centre_is_lost, " of ", times,
                 " times; those rows are flagged"));
  }
  if (survey.ever_outside_beam > 0) {
    const auto is_cube = [](const Beam& beam) { return std::holds_alternative<TabulatedBeam>(beam); };
    warn(message("sources give no flux while they are outside the beam ",
                 std::ranges::none_of(simulation.beams, is_cube) ? "file's zenith angles" : "cube", ": ",
                 survey.ever_outside_beam, " of ", sources));
  }
}

}  // namespace fringekit::detail
