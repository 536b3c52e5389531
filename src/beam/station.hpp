#pragma once

// Stations of antenna elements, as the device holds them. Vectors are east, north and up.

#include "beam/ground.hpp"
#include "beam/spherical_waves.hpp"

namespace fringekit::detail {

/// Where the x and y dipoles point, from east towards north.
struct DipolePair {
  math::SinCos<double> azimuth[2];
};

struct ElementShape {
  bool dipoles;
  bool normalise;
  double length;         ///< In wavelengths, plus...
  double length_m;       ///< ...this many metres. A short dipole has neither.
  double cosine_power;   ///< Of the taper; 0 for none.
  double taper_per_rad;  ///< 1 / FWHM of a Gaussian taper; 0 for none.
  double height_m;       ///< Above a ground plane; 0 if there is none.

  /// (cos(h c) - cos h) / (1 - c^2) for the half length h in radians, in a form that has no 0 / 0.
  template <class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real dipole_gain(Real cosine, double per_m) const {
    const auto wavelengths = static_cast<Real>(length + length_m * per_m);
    return static_cast<Real>(pi * pi / 2) * wavelengths * wavelengths * far_sinc(wavelengths * (1 + cosine) / 2) *
           far_sinc(wavelengths * (1 - cosine) / 2);
  }

  KOKKOS_FORCEINLINE_FUNCTION Matrix2<double> dipole_matrix(const DipolePair& pair, const Sightline& line,
                                                            double per_m) const {
    double rows[2][2];
    FRINGEKIT_UNROLL
    for (int feed = 0; feed < 2; ++feed) {
      const auto along = [&](const Triple& v) { return pair.azimuth[feed].cos * v[0] + pair.azimuth[feed].sin * v[1]; };
      const double gain = dipole_gain(along(line.direction), per_m);
      rows[feed][0] = gain * along(line.first);
      rows[feed][1] = gain * along(line.second);
    }
    return {{rows[0][0], 0}, {rows[0][1], 0}, {rows[1][0], 0}, {rows[1][1], 0}};
  }

  /// The gain of a dipole that may be short, at this cosine from it.
  template <class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real own_gain(Real cosine, double per_m) const {
    return length > 0 || length_m > 0 ? dipole_gain(cosine, per_m) : 1;
  }

  /// What a ground plane and normalising multiply every dipole's gain by, at this cosine from the zenith.
  /// `broadside` is `own_gain` at right angles to the dipole.
  KOKKOS_INLINE_FUNCTION double common_gain(double up, double per_m, double broadside) const {
    const auto ground = [&](double cosine) {
      return height_m > 0 ? 2 * series_phasor<double>(height_m * cosine * per_m).sin : 1;
    };
    if (!normalise) return ground(up);
    const double level = broadside * ground(1);
    return level > 0 ? ground(up) / level : 0;
  }

  /// For a direction above the horizon.
  KOKKOS_INLINE_FUNCTION double taper(const Triple& direction) const {
    if (cosine_power != 0) return Kokkos::pow(direction[2], cosine_power);
    if (taper_per_rad == 0) return 1;
    const double widths = Kokkos::atan2(Kokkos::hypot(direction[0], direction[1]), direction[2]) * taper_per_rad;
    return Kokkos::exp2(-4 * widths * widths);
  }
};

struct alignas(16) SteeredElement {
  Triple position_m;  ///< The true one.
  Triple error_m;
  double cable_m;
  double weight[2];  ///< Real and imaginary.

  /// For a source at `from_target` + `target`, while the station is steered to the latter.
  KOKKOS_FORCEINLINE_FUNCTION double path_m(const Triple& from_target, const Triple& target) const {
    return inner(position_m, from_target) + (inner(error_m, target) - cable_m);
  }
};

/// One feed of an element.
struct ElementFeed {
  math::SinCos<double> azimuth;  ///< Of its dipole, or of where its waves have phi = 0.
  double sign;
  Index first_wave_set;  ///< -1 if it has no spherical waves.
};

/// Elements that have one pattern and one orientation.
struct ElementGroup {
  IndexRun elements;  ///< Empty if they are the station's last level.
  ElementFeed feeds[2];
};

/// The eastern and northern parts of a dipole's current; both are 0 where an element does not serve the feed.
using DipoleCurrent = Packed<double, 2>;

/// The elements of a station's groups, if their patterns are all dipoles of one length in wavelengths.
struct TurnedDipoles {
  IndexRun elements[2];  ///< Of each feed: the same ones, or the second run follows the first.
  Index first_pair;      ///< Of their currents, which come in pairs for the two feeds.
};

/// A station's beam is the product of its levels' array factors, so that tiles which are all alike are summed once,
/// and of its elements' pattern.
struct StationShape {
  IndexRun levels;
  ElementShape element;
  bool normalise_at_centre;
  DipolePair dipoles;  ///< Of every element, unless there are groups.
  IndexRun groups[2];  ///< For each feed. If there are any, the sum over them takes the place of the pattern.
  TurnedDipoles turned{};

  KOKKOS_FORCEINLINE_FUNCTION bool has_groups() const { return groups[0].count > 0; }
  KOKKOS_FORCEINLINE_FUNCTION bool has_turned_dipoles() const { return turned.elements[0].count > 0; }
};

/// What a feed makes of the two components of the sky.
struct FeedRow {
  Complex<double> first;
  Complex<double> second;

  KOKKOS_FORCEINLINE_FUNCTION double power() const {
    return (first * Kokkos::conj(first) + second * Kokkos::conj(second)).real();
  }
};

/// Every station's parts, in the device's memory.
struct StationTables {
  const StationShape* shapes;
  const IndexRun* levels;  ///< Runs of elements.
  const SteeredElement* elements;
  const ElementGroup* groups;
  const DipoleCurrent* currents;
  const WaveSet* wave_sets;
  const WaveTerm* wave_terms;

  KOKKOS_FORCEINLINE_FUNCTION const WaveSet& wave_set(const ElementFeed& feed, Index channel) const {
    const WaveSet* set = wave_sets + feed.first_wave_set;
    while (set->end_channel <= channel) ++set;
    return *set;
  }

  KOKKOS_INLINE_FUNCTION FeedRow feed_row(const ElementShape& element, const ElementFeed& feed, const Sightline& line,
                                          Index channel, double per_m) const {
    if (feed.first_wave_set < 0) {
      const auto along = [&](const Triple& v) { return feed.azimuth.cos * v[0] + feed.azimuth.sin * v[1]; };
      const double gain =
          feed.sign * element.own_gain(along(line.direction), per_m) *
          element.common_gain(line.direction[2], per_m, element.normalise ? element.own_gain(0.0, per_m) : 1);
      return {gain * along(line.first), gain * along(line.second)};
    }
    const WaveSet& set = wave_set(feed, channel);
    const SphericalAngles angles(line.direction);
    const Complex<double> turn =
        Complex<double>(angles.phi.cos, angles.phi.sin) * Complex<double>(feed.azimuth.cos, -feed.azimuth.sin);
    const FarField field = sum_waves(wave_terms + set.first_term, set.degree, angles.theta, turn);
    const auto along = [&](const Triple& v) {
      return feed.sign * set.gain *
             (field.theta * inner(angles.along_theta(), v) + field.phi * inner(angles.along_phi(), v));
    };
    return {along(line.first), along(line.second)};
  }

  /// One feed's pattern. With `scalar`, the first component is the root mean square of both feeds' patterns.
  KOKKOS_INLINE_FUNCTION FeedRow pattern(const ElementShape& element, const ElementGroup& group, int feed,
                                         const Sightline& line, Index channel, double per_m, bool scalar) const {
    if (!element.dipoles) return {feed == 0 ? 1.0 : 0.0, feed == 0 ? 0.0 : 1.0};
    FeedRow row;
    double power = 0;
    for (int each = feed; each <= (scalar ? 1 : feed); ++each) {
      row = feed_row(element, group.feeds[each], line, channel, per_m);
      power += row.power();
    }
    return scalar ? FeedRow{math::sqrt(power / 2), 0.0} : row;
  }

  /// The first channel after `channel` in which `pattern` may give something else.
  KOKKOS_INLINE_FUNCTION Index next_change(const ElementShape& element, const ElementGroup& group,
                                           Index channel) const {
    if (group.feeds[0].first_wave_set >= 0) return wave_set(group.feeds[0], channel).end_channel;
    return element.length_m > 0 || element.height_m > 0 ? channel + 1 : INT32_MAX;
  }

  /// The array factor of some elements towards the direction that they are steered to by default.
  KOKKOS_INLINE_FUNCTION Complex<double> factor_at(const IndexRun& run, const Triple& target, double per_m) const {
    Complex<double> factor = run.count == 0 ? 1.0 : 0.0;
    for (Index k = run.first; k < run.first + run.count; ++k) {
      factor += Complex<double>(elements[k].weight[0], elements[k].weight[1]) *
                math::phasor<double>(elements[k].path_m(Triple{}, target) * per_m);
    }
    return factor;
  }

  /// The root mean square of a station's beam towards the phase centre, without its taper.
  KOKKOS_INLINE_FUNCTION double level_at(const StationShape& shape, const Sightline& centre, Index channel,
                                         double per_m, bool scalar) const {
    double level = 1;
    for (Index k = 0; k < shape.levels.count; ++k) {
      level *= Kokkos::abs(factor_at(levels[shape.levels.first + k], centre.direction, per_m));
    }
    if (!shape.has_groups()) {
      return shape.element.dipoles ? level * root_mean_square(shape.element.dipole_matrix(shape.dipoles, centre, per_m))
                                   : level;
    }
    const int feeds = scalar ? 1 : 2;
    double power = 0;
    for (int feed = 0; feed < feeds; ++feed) {
      FeedRow sum;
      for (Index k = 0; k < shape.groups[feed].count; ++k) {
        const ElementGroup& group = groups[shape.groups[feed].first + k];
        const Complex<double> factor = factor_at(group.elements, centre.direction, per_m);
        const FeedRow row = pattern(shape.element, group, feed, centre, channel, per_m, scalar);
        sum = {sum.first + factor * row.first, sum.second + factor * row.second};
      }
      power += sum.power();
    }
    return level * math::sqrt(power / feeds);
  }

  /// What a station's beam is multiplied by; 0 where there is nothing to divide by.
  KOKKOS_INLINE_FUNCTION double normalisation(const StationShape& shape, const Triad& horizon, Index channel,
                                              double per_m, bool scalar) const {
    double level = 1;
    if (shape.normalise_at_centre) {
      const Sightline centre{horizon.centre(), horizon(Triple{{0, 1, 0}}), horizon(Triple{{1, 0, 0}})};
      if (centre.direction[2] < 0) return 0;
      level = level_at(shape, centre, channel, per_m, scalar) * shape.element.taper(centre.direction);
    } else if (shape.element.dipoles && shape.element.normalise && !shape.has_groups()) {
      level = shape.element.dipole_gain(0.0, per_m);
    }
    return level > 0 ? 1 / level : 0;
  }
};

}  // namespace fringekit::detail
