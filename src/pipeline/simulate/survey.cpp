#include "pipeline/simulate/survey.hpp"

#include <algorithm>
#include <cmath>

#include "fringekit/core/error.hpp"
#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/message.hpp"

namespace fringekit::detail {
namespace {

/// Finds the sources that fall outside a beam cube for some antenna and channel while they are up.
class CubeCoverage {
 public:
  CubeCoverage(const Scene& scene, const TabulatedBeam& cube)
      : scene_(scene), l_(ascending(cube.l_extent)), m_(ascending(cube.m_extent)), outside_(scene.sources()) {
    const Observation& observation = scene.simulation().observation;
    const auto scale = [&](Index channel) {
      return bracket_frequency(cube.frequency_hz.data(), std::ssize(cube.frequency_hz),
                               channel_frequency_hz(observation, channel))
          .coordinate_scale;
    };
    scales_ = {scale(0), scale(observation.channels - 1)};
    always_inside_ = std::min({-l_[0], l_[1], -m_[0], m_[1]}) / std::max(scales_[0], scales_[1]);
  }

  void visit(const Moment& moment) {
    std::vector<math::SinCos<double>> turns(moment.feed_angle_rad.size());
    std::transform(moment.feed_angle_rad.begin(), moment.feed_angle_rad.end(), turns.begin(), math::sincos<double>);
    for (const std::int32_t source : moment.risen) {
      if (!outside_[source] && is_outside(scene_.lmn(source), turns)) outside_[source] = true;
    }
  }

  Index outside() const { return std::count(outside_.begin(), outside_.end(), true); }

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
  Interval l_;
  Interval m_;
  Interval scales_{};         // Of the band's two ends; the other channels lie between them.
  double always_inside_ = 0;  // The radius in (l, m) that no turn or channel takes outside.
  std::vector<bool> outside_;
};

}  // namespace

Index survey_sky(const Scene& scene) {
  const Simulation& simulation = scene.simulation();
  const Index times = simulation.observation.times;
  std::optional<CubeCoverage> coverage;
  if (const auto* cube = std::get_if<TabulatedBeam>(&first_beam(simulation))) coverage.emplace(scene, *cube);
  std::vector<bool> rises(scene.sources());
  Index times_centre_is_down = 0;
  for (Index time = 0; time < times; ++time) {
    const Moment moment = scene.moment(time);
    if (!moment.centre_is_up) ++times_centre_is_down;
    for (const std::int32_t source : moment.risen) rises[source] = true;
    if (coverage) coverage->visit(moment);
  }

  const Index risen = std::count(rises.begin(), rises.end(), true);
  const char* const result = simulation.noise ? "the visibilities hold only noise" : "every visibility is 0";
  if (scene.sources() == 0) {
    warn(message("the sky is empty, so ", result));
  } else if (risen == 0) {
    warn(message("no source is above the horizon at any time (the sky has ", scene.sources(), "), so ", result));
  }
  if (times_centre_is_down > 0) {
    warn(message("the phase centre is below the horizon at ", times_centre_is_down, " of ", times, " times"));
  }
  if (const Index outside = coverage ? coverage->outside() : 0; outside > 0) {
    warn(message("sources outside the beam cube take the value at its edge: ", outside, " of ", scene.sources()));
  }
  return risen;
}

}  // namespace fringekit::detail
