#pragma once

// The kernels that AntennaPredictor runs before and after the correlator, for one time and channel.

#include "fringekit/correlate/correlator.hpp"
#include "predict/cube_sampler.hpp"
#include "predict/polar_frame.hpp"

namespace fringekit::detail {

template <class Real>
struct PlaceAntennas {
  const double* given_uvw_m;
  DeviceInstrument<Real> instrument;
  Index time;
  PolarFrame frame;
  double* uvw_m;
  double* xyz_m;
  Complex<Real>* rotation;

  KOKKOS_INLINE_FUNCTION void operator()(Index antenna) const {
    const Triple uvw = frame.vector(load_triple(given_uvw_m, antenna));
    store_triple(uvw_m, antenna, uvw);
    store_triple(xyz_m, antenna, frame.earth_fixed(uvw));
    store_matrix(rotation, antenna, instrument.rotation(time, antenna));
  }
};

/// Lays out a chunk of sources as the correlator takes them, and clears the sums before the first chunk.
template <class Real>
struct GatherSources {
  DeviceSky<Real> sky;
  const std::int32_t* selection;
  IndexRun chunk;
  double frequency_hz;
  PolarFrame frame;
  Feed feed;
  double* lmn;
  double* offset;
  double* abc;
  Real* stokes;
  Complex<Real>* sums;
  Index sums_to_clear;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    if (item < sums_to_clear) sums[item] = Complex<Real>();
    if (item >= chunk.count) return;

    const Index source = selection != nullptr ? selection[chunk.first + item] : chunk.first + item;
    const bool known = in_range(source, sky.sources);
    const Triple at = known ? frame.vector(load_triple(sky.lmn, source)) : Triple{{0, 0, 1}};
    store_triple(lmn, item, at);
    store_triple(offset, item, offset_from_centre(at));
    if (sky.abc != nullptr) {
      store_triple(abc, item, known ? frame.ellipse(load_triple(sky.abc, source)) : Triple{{0, 0, 0}});
    }

    Kokkos::Array<double, 4> flux{{not_a_number, 0, 0, 0}};
    if (known) flux = sky.apparent_stokes(source, frequency_hz);
    // The correlator's brightness is the linear one, which gives the circular one from (I, V, Q, U).
    if (feed == Feed::circular) flux = {{flux[0], flux[3], flux[1], flux[2]}};
    for (int k = 0; k < 4; ++k) stokes[4 * item + k] = static_cast<Real>(flux[k]);
  }
};

/// Scalar terms are K E, and leave the feeds' rotation until after the sum. Matrix terms are K E L.
template <class Real>
struct MakeJones {
  JonesKind kind;
  std::uint32_t sources;
  Index antennas;
  double inverse_wavelength_per_m;
  const double* uvw_m;
  const double* offset;
  const Complex<Real>* rotation;
  const Complex<Real>* beam;  ///< (source, antenna, correlation), or null.
  Index beam_correlations;
  Complex<Real>* jones;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    // A GPU has no 64-bit division, and the size of a chunk keeps `item` below 2^32.
    const Index antenna = static_cast<std::uint32_t>(item) / sources;
    const Index source = item - antenna * sources;
    const Index sample = source * antennas + antenna;
    const Complex<Real> phase = math::phasor<Real>(
        path_difference_m(load_triple(uvw_m, antenna), load_triple(offset, source)) * inverse_wavelength_per_m);
    if (kind == JonesKind::scalar) {
      jones[item] = beam != nullptr ? phase * beam[sample] : phase;
    } else {
      const Matrix2<Real> feeds = load_matrix(rotation, antenna);
      store_matrix(jones, item,
                   phase * (beam != nullptr ? beam_matrix(beam, sample, beam_correlations) * feeds : feeds));
    }
  }
};

/// Adds each row's sum to its visibility, with what does not depend on the source.
template <class Real>
struct FinishRows {
  JonesKind kind;
  bool autocorrelations;
  DeviceInstrument<Real> instrument;
  Index time;
  Index channel;
  const std::int32_t* antenna1;
  const std::int32_t* antenna2;
  const Complex<Real>* sums;  ///< The baselines, then the antennas.
  Complex<Real>* vis;

  KOKKOS_INLINE_FUNCTION void operator()(Index row) const {
    const Index at = row * instrument.channels + channel;
    store_matrix(vis, at, load_matrix(vis, at) + visibility(antenna1[row], antenna2[row]));
  }

  KOKKOS_INLINE_FUNCTION Matrix2<Real> visibility(Index first, Index second) const {
    const Index antennas = instrument.antennas;
    const Index p = math::min(first, second);
    const Index q = math::max(first, second);
    if (p < 0 || q >= antennas || (p == q && !autocorrelations)) return invalid_matrix<Real>();

    const Index slot = p == q ? baseline_count(antennas) + p : baseline_index(p, q, antennas);
    const Matrix2<Real> sum =
        kind == JonesKind::scalar ? instrument.rotated(scalar_matrix(sums[slot]), time, p, q) : load_matrix(sums, slot);
    const Matrix2<Real> value = instrument.amplified(sum, time, p, q, channel);
    if (p == q) return {{value.xx.real(), 0}, value.xy, Kokkos::conj(value.xy), {value.yy.real(), 0}};
    return first < second ? value : adjoint(value);
  }
};

}  // namespace fringekit::detail
