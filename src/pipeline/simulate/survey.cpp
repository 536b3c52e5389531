#include "pipeline/simulate/survey.hpp"

#include <algorithm>
#include <cmath>

#include "fringekit/beam/cube.hpp"
#include "fringekit/core/math.hpp"
#include "pipeline/ranks.hpp"
#include "pipeline/simulate/message.hpp"

namespace fringekit::detail {
namespace {

/// Finds the sources that fall outside a beam cube for some antenna and channel while they are up.
class CubeCoverage {
 public:
  CubeCoverage(const Scene& scene, int beam, const TabulatedBeam& cube)
      : scene_(scene), beam_(beam), l_(ascending(cube.l_extent)), m_(ascending(cube.m_extent)) {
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

  static Interval ascending(const Interval& ends) { return {std::min(ends[0], ends[1]), std::max(ends[0], ends[1])}; }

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

Index count_marked_anywhere(const std::vector<bool>& marks, const Ranks& ranks) {
  std::vector<float> ranks_marking(marks.begin(), marks.end());
  sum(ranks, ranks_marking);
  return std::ssize(marks) - std::ranges::count(ranks_marking, 0.0F);
}

}  // namespace

SkySurvey survey_sky(const Scene& scene, const Ranks& ranks) {
  const Simulation& simulation = scene.simulation();
  const Index times = simulation.observation.times;
  std::vector<CubeCoverage> cubes;
  for (int beam = 0; beam < beam_count(simulation); ++beam) {
    if (const auto* cube = std::get_if<TabulatedBeam>(&beam_at(simulation, beam)))
      cubes.emplace_back(scene, beam, *cube);
  }
  SkySurvey survey;
  std::vector<bool> leaves_cube(scene.sources());
  std::vector<bool> rises(scene.sources());
  Index times_centre_is_down = 0;
  for (Index time = ranks.rank(); time < times; time += ranks.count()) {
    const Moment moment = scene.moment(time);
    if (!moment.centre_is_up) ++times_centre_is_down;
    for (const std::int32_t source : moment.risen) rises[source] = true;
    for (const CubeCoverage& cube : cubes) cube.mark(moment, leaves_cube);
    survey.risen_over_times += static_cast<double>(moment.risen.size());
  }

  sum(ranks, std::span(&survey.risen_over_times, 1));
  sum(ranks, std::span(&times_centre_is_down, 1));
  survey.ever_risen = count_marked_anywhere(rises, ranks);
  const char* const result = simulation.noise ? "the visibilities hold only noise" : "every visibility is 0";
  if (scene.sources() == 0) {
    warn(message("the sky is empty, so ", result));
  } else if (survey.ever_risen == 0) {
    warn(message("no source is above the horizon at any time (the sky has ", scene.sources(), "), so ", result));
  }
  if (times_centre_is_down > 0) {
    warn(message("the phase centre is below the horizon at ", times_centre_is_down, " of ", times, " times"));
  }
  if (const Index outside = count_marked_anywhere(leaves_cube, ranks); outside > 0) {
    warn(message("sources outside the beam cube take the value at its edge: ", outside, " of ", scene.sources()));
  }
  return survey;
}

}  // namespace fringekit::detail
