#pragma once

#include "beam/array_factor.hpp"
#include "predict/cube_sampler.hpp"

namespace fringekit::detail {

/// In the order of `Beam`'s alternatives.
enum class BeamKind { none, isotropic, gaussian, oskar_gaussian, airy, cosine_taper, cube, field, station };

/// One beam on the device. Each kind reads its own members.
struct BeamRecord {
  BeamKind kind;
  GaussianPattern gaussian;
  AiryPattern airy;
  FieldGrid field;
  IndexRun planes;    ///< The run of `numbers` that holds its frequencies. A cosine taper's lobes follow them.
  Index first_value;  ///< Of a field; or of a cube's samples, for each source of a chunk.
  Index antennas;     ///< That have it.
  Index correlations;
  double cube_extent[2][2];  ///< The least and the greatest l, and the same of m.
  double lowest_height;      ///< The sine of the altitude at which a beam on the ground ends.
  bool normalise_at_centre;  ///< For OSKAR's Gaussian, where it may be steered away.
};

/// What all antennas share.
struct ResponseRules {
  bool oskar;
  bool drift;
  bool scalar;
  bool circular;
  bool feeds_after_sum;
  bool own_horizons;
};

/// From the sky's north and east to feeds whose x axis stands at `angle` from north.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> feed_matrix(const math::SinCos<double>& angle, bool circular) {
  const double scale = circular ? 0.70710678118654752440 : 1;
  const auto sine = static_cast<Real>(scale * angle.sin), cosine = static_cast<Real>(scale * angle.cos);
  if (circular) return {{cosine, -sine}, {sine, cosine}, {cosine, sine}, {sine, -cosine}};
  return {{cosine, 0}, {sine, 0}, {-sine, 0}, {cosine, 0}};
}

/// Evaluates any antenna's beam towards the sources of a chunk, in a window of channels. It works in double: there is
/// one term for each antenna, where the sum has one for each baseline.
template <class Real>
struct BeamEvaluator {
  ResponseRules rules;
  const BeamRecord* beams;
  const double* numbers;
  const Complex<double>* field_values;
  StationTables stations;

  const PlacedAntenna* antennas;
  Index antenna_count;
  Index source_count;
  Index first_channel;
  const double* frequency_hz;          ///< (channel of the band).
  const double* normalisations;        ///< (channel, antenna).
  const Complex<Real>* array_factors;  ///< (channel, antenna, source).
  const Complex<Real>* group_sums;     ///< The same with a matrix for each, for stations that have groups.
  const Complex<Real>* cube_samples;   ///< Of one channel: (source, antenna, correlation) for each cube.

  KOKKOS_FORCEINLINE_FUNCTION bool sees(const PlacedAntenna& placed, const PlacedSource& source) const {
    const BeamRecord& beam = beams[placed.beam];
    const double height = inner(placed.horizon.z, source.seen);
    const bool on_ground = beam.kind == BeamKind::station || beam.kind == BeamKind::field;
    return !(placed.blind || (rules.own_horizons && height < 0) || (on_ground && height < beam.lowest_height));
  }

  /// The matrix is 1 for scalar polarisation.
  KOKKOS_FORCEINLINE_FUNCTION Response operator()(Index antenna, const PlacedSource& source, Index item,
                                                  Index channel) const {
    const PlacedAntenna& placed = antennas[antenna];
    if (!sees(placed, source)) return {};
    const BeamRecord& beam = beams[placed.beam];
    Response response{{1, 0}};
    bool has_matrix = false;
    bool on_mount = true;
    if (beam.kind == BeamKind::station || beam.kind == BeamKind::field) {
      const Sightline line = sightline(placed.horizon, source, rules.oskar);
      if (beam.kind == BeamKind::field) {
        response.matrix = beam.field.sample(field_values + beam.first_value, planes_at(beam, channel), line);
      } else {
        response = station(antenna, line, item, channel);
      }
      on_mount = beam.kind == BeamKind::station && !stations.shapes[placed.station].element.dipoles;
      has_matrix = !on_mount || stations.shapes[placed.station].has_groups();
    } else {
      has_matrix = dish(beam, placed, source, item, channel, response);
    }

    if (rules.scalar) return {has_matrix ? response.scale * root_mean_square(response.matrix) : response.scale};
    if (on_mount) {
      const Matrix2<double> feeds =
          feed_matrix<double>(feed_angle(beam, placed, source), rules.circular && !rules.feeds_after_sum);
      response.matrix = has_matrix ? response.matrix * feeds : feeds;
    }
    return response;
  }

  KOKKOS_FORCEINLINE_FUNCTION Blend planes_at(const BeamRecord& beam, Index channel) const {
    return blend_at(numbers + beam.planes.first, beam.planes.count, frequency_hz[channel]);
  }

  KOKKOS_FORCEINLINE_FUNCTION Index slot_of(Index antenna, Index channel) const {
    return (channel - first_channel) * antenna_count + antenna;
  }

  /// The normalised array factor. With the taper, it is the whole scale of a station that has no groups.
  KOKKOS_FORCEINLINE_FUNCTION Complex<double> station_factor(const StationShape& shape, Index antenna, Index item,
                                                             Index channel) const {
    const Index slot = slot_of(antenna, channel);
    return normalisations[slot] * (shape.levels.count > 0 ? converted<double>(array_factors[slot * source_count + item])
                                                          : Complex<double>(1, 0));
  }

  KOKKOS_FORCEINLINE_FUNCTION Response station(Index antenna, const Sightline& line, Index item, Index channel) const {
    const PlacedAntenna& placed = antennas[antenna];
    const StationShape& shape = stations.shapes[placed.station];
    const double per_m = frequency_hz[channel] * (1 / light_speed_m_per_s);
    const Index term = slot_of(antenna, channel) * source_count + item;
    Response response{station_factor(shape, antenna, item, channel) * shape.element.taper(line.direction)};
    if (shape.has_groups() && rules.scalar) {
      response.scale *= converted<double>(group_sums[4 * term]);
    } else if (shape.has_groups()) {
      response.matrix = converted<double>(load_matrix(group_sums, term));
    } else if (shape.element.dipoles) {
      response.matrix = shape.element.dipole_matrix(shape.dipoles, line, per_m);
    }
    return response;
  }

  /// The interpolator gives a source outside the cube the value at its edge, which says nothing of the beam there.
  KOKKOS_FORCEINLINE_FUNCTION bool is_within_cube(const BeamRecord& beam, const Triple& lmn, double hz) const {
    const double* const plane_hz = numbers + beam.planes.first;
    const double scale = hz / math::min(math::max(hz, plane_hz[0]), plane_hz[beam.planes.count - 1]);
    const double l = scale * lmn[0], m = scale * lmn[1];
    return lmn[2] >= 0 && l >= beam.cube_extent[0][0] && l <= beam.cube_extent[0][1] && m >= beam.cube_extent[1][0] &&
           m <= beam.cube_extent[1][1];
  }

  /// Sets the scale, or sets the matrix and returns true.
  KOKKOS_FORCEINLINE_FUNCTION bool dish(const BeamRecord& beam, const PlacedAntenna& placed, const PlacedSource& source,
                                        Index item, Index channel, Response& response) const {
    const Triple lmn = placed.dish(source.lmn);
    const double hz = frequency_hz[channel];
    if (beam.kind == BeamKind::gaussian) {
      response.scale = gaussian_voltage<double>(beam.gaussian, lmn[0], lmn[1], lmn[2], hz);
    } else if (beam.kind == BeamKind::oskar_gaussian) {
      response.scale = inner(placed.horizon.z, source.seen) < 0 ? 0 : oskar_gaussian_voltage(beam.gaussian, lmn, hz);
      if (beam.normalise_at_centre) {
        const double level = oskar_gaussian_voltage(beam.gaussian, placed.dish.centre(), hz);
        response.scale *= level > 0 ? 1 / level : 0;
      }
    } else if (beam.kind == BeamKind::airy) {
      response.scale = airy_voltage(beam.airy, lmn, hz);
    } else if (beam.kind == BeamKind::cosine_taper) {
      const Blend planes = planes_at(beam, channel);
      const double* const table = numbers + beam.planes.first + beam.planes.count;
      const auto voltage = [&](int feed) {
        double lobe[4];
        for (int k = 0; k < 4; ++k) lobe[k] = planes([&](Index plane) { return table[8 * plane + 4 * feed + k]; });
        return cosine_taper_voltage(lobe, lmn);
      };
      response.matrix = {{voltage(0), 0}, {}, {}, {voltage(1), 0}};
      return true;
    } else if (beam.kind == BeamKind::cube && !is_within_cube(beam, lmn, hz)) {
      response.scale = 0;
    } else if (beam.kind == BeamKind::cube) {
      const Matrix2<Real> sample = beam_matrix(cube_samples + beam.first_value * source_count,
                                               item * beam.antennas + placed.nth_of_beam, beam.correlations);
      if (beam.correlations > 1) {
        response.matrix = converted<double>(sample);
        return true;
      }
      response.scale = converted<double>(sample.xx);
    }
    return false;
  }

  /// Of the x feed, from the first axis of the brightness towards the second.
  KOKKOS_FORCEINLINE_FUNCTION math::SinCos<double> feed_angle(const BeamRecord& beam, const PlacedAntenna& placed,
                                                              const PlacedSource& source) const {
    if (beam.kind == BeamKind::none) return {0, 1};
    const Triple& north = source.north;
    if (rules.oskar) {
      // Minus the source's own parallactic angle.
      const double sine = inner(placed.horizon.z, cross_product(north, source.seen));
      const double cosine = inner(placed.horizon.z, north);
      if (sine == 0 && cosine == 0) return {0, 1};
      const double scale = math::rsqrt(sine * sine + cosine * cosine);
      return {-sine * scale, cosine * scale};
    }
    const math::SinCos<double> own = rules.feeds_after_sum ? math::SinCos<double>{0, 1} : placed.feed_angle;
    if (!rules.drift || source.seen[2] <= -1) return own;
    // The ground's north, carried from the zenith to the source along a great circle.
    const double lift = north[2] / (1 + source.seen[2]);
    const double sine = source.seen[0] * lift - north[0], cosine = north[1] - source.seen[1] * lift;
    return {own.sin * cosine + own.cos * sine, own.cos * cosine - own.sin * sine};
  }
};

}  // namespace fringekit::detail
