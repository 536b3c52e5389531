#pragma once

#include "core/backends.hpp"
#include "core/phasors.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit::detail {

/// The part of a call that one launch covers.
struct PredictionTile {
  IndexRun sources;
  IndexRun times;
  IndexRun channels;
  const std::int32_t* selection;  ///< If not null, `sources` is a run of this list.
  const double* frequency_hz;     ///< The whole call's, on the device; if null, the one channel is at `only_hz`.
  double only_hz;
};

/// The matrix that sample `index` of a cube with 1, 2 or 4 correlations stands for.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> beam_matrix(const Complex<Real>* samples, Index index, Index correlations) {
  if (correlations == 4) return load_matrix(samples, index);
  return {samples[index * correlations], {}, {}, samples[(index + 1) * correlations - 1]};
}

/// Copies a tile's share of the sky and the instrument into the dense arrays that a `BeamInterpolator` takes.
template <class Real>
struct GatherPointing {
  const double* sky_lmn;
  Index sky_sources;
  DeviceInstrument<Real> instrument;
  PredictionTile tile;
  double* lm;
  double* frequency_hz;
  double* angle_rad;
  double* pointing_error;
  double* antenna_scaling;

  KOKKOS_INLINE_FUNCTION Index pointings() const {
    return tile.times.count * instrument.antennas * tile.channels.count;
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    if (item < tile.sources.count) gather_source(item);
    if (item < pointings()) gather_pointing(item);
  }

  KOKKOS_INLINE_FUNCTION void gather_source(Index item) const {
    const Index place = tile.sources.first + item;
    const Index source = tile.selection != nullptr ? tile.selection[place] : place;
    Triple at = in_range(source, sky_sources) ? load_triple(sky_lmn, source) : Triple{{0, 0, 1}};
    if (at[2] < 0) {
      // Behind the antenna (l, m) shrinks again, and would find the main lobe: hold it on the rim.
      const double radius = math::sqrt(at[0] * at[0] + at[1] * at[1]);
      at = radius > 0 ? Triple{{at[0] / radius, at[1] / radius, 0}} : Triple{{1, 0, 0}};
    }
    lm[2 * item] = at[0];
    lm[2 * item + 1] = at[1];
  }

  KOKKOS_INLINE_FUNCTION void gather_pointing(Index item) const {
    const Index antennas = instrument.antennas;
    const Index channel_in_tile = item % tile.channels.count;
    const Index pair = item / tile.channels.count;
    const Index channel = tile.channels.first + channel_in_tile;
    const Index antenna = pair % antennas;
    const Index time = tile.times.first + pair / antennas;
    if (pair == 0) frequency_hz[item] = tile.frequency_hz != nullptr ? tile.frequency_hz[channel] : tile.only_hz;
    if (channel_in_tile == 0) angle_rad[pair] = instrument.angle(time, antenna);
    for (int axis = 0; axis < 2; ++axis) {
      if (instrument.pointing_error != nullptr) {
        pointing_error[2 * item + axis] =
            instrument.pointing_error[2 * ((time * antennas + antenna) * instrument.channels + channel) + axis];
      }
      if (instrument.antenna_scaling != nullptr && pair < antennas) {
        antenna_scaling[2 * item + axis] =
            instrument.antenna_scaling[2 * (antenna * instrument.channels + channel) + axis];
      }
    }
  }
};

/// Samples an instrument's cube, a tile at a time, into scratch of a fixed size.
template <class Real, class Exec>
class CubeSampler {
 public:
  /// The largest tile.
  struct Capacity {
    Index sources;
    Index times;
    Index channels;
  };

  CubeSampler(const Exec& exec, const PredictorShape& shape, const Capacity& capacity)
      : exec_(exec),
        coordinates_(allocate<double*>(exec, "fringekit::predict::cube_coordinates", coordinates(shape, capacity))),
        samples_(allocate<Complex<Real>*>(exec, "fringekit::predict::cube_samples", samples(shape, capacity))) {}

  static Index scratch_bytes(const PredictorShape& shape, const Capacity& capacity) {
    return coordinates(shape, capacity) * Index{sizeof(double)} +
           samples(shape, capacity) * Index{sizeof(Complex<Real>)};
  }

  /// The tile's (source, time, antenna, channel, correlation), which the next call overwrites.
  const Complex<Real>* sample(const BeamInterpolator<Real, Exec>& cube, const DeviceSky<Real>& sky,
                              const DeviceInstrument<Real>& instrument, const PredictionTile& tile) const {
    const Index sources = tile.sources.count;
    const Index times = tile.times.count;
    const Index antennas = instrument.antennas;
    const Index channels = tile.channels.count;
    double* const lm = coordinates_.data();
    double* const frequency_hz = lm + 2 * sources;
    double* const pointing_error = frequency_hz + 2 * channels;
    double* const scaling = pointing_error + 2 * times * antennas * channels;
    double* const angle_rad = scaling + 2 * antennas * channels;

    const GatherPointing<Real> gather{sky.lmn,      sky.sources, instrument,     tile,   lm,
                                      frequency_hz, angle_rad,   pointing_error, scaling};
    Kokkos::parallel_for("fringekit::predict::gather_pointing",
                         Range<Exec>(exec_, 0, math::max(sources, gather.pointings())), gather);

    BeamPointing<Exec> pointing;
    pointing.frequency_hz = Frequencies<Exec>(frequency_hz, channels);
    pointing.parallactic_angle_rad = Array<const double**, Exec>(angle_rad, times, antennas);
    if (instrument.pointing_error != nullptr) {
      pointing.pointing_error = Array<const double****, Exec>(pointing_error, times, antennas, channels, 2);
    }
    if (instrument.antenna_scaling != nullptr) {
      pointing.antenna_scaling = Array<const double***, Exec>(scaling, antennas, channels, 2);
    }
    cube.sample(Array<const double**, Exec>(lm, sources, 2), pointing,
                BeamSamples<Real, Exec>(samples_.data(), sources, times, antennas, channels, cube.axes().correlations));
    return samples_.data();
  }

 private:
  /// Each array but the last takes an even count, so that all begin on a 16-byte boundary.
  static Index coordinates(const PredictorShape& shape, const Capacity& most) {
    if (shape.cube_correlations == 0) return 0;
    return 2 * (most.sources + most.channels + (most.times + 1) * shape.antennas * most.channels) +
           most.times * shape.antennas;
  }

  static Index samples(const PredictorShape& shape, const Capacity& most) {
    return most.sources * most.times * shape.antennas * most.channels * shape.cube_correlations;
  }

  Exec exec_;
  Array<double*, Exec> coordinates_;
  Array<Complex<Real>*, Exec> samples_;
};

}  // namespace fringekit::detail
