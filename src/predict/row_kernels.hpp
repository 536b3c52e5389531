#pragma once

// The kernels of RowPredictor. Each launch takes one tile of sources and channels, and with a cube one of times.

#include "core/quick_terms.hpp"
#include "fringekit/core/launch.hpp"
#include "predict/cube_sampler.hpp"

namespace fringekit::detail {

/// What a row's thread adds up for each channel.
enum class RowSum {
  intensity,  ///< K I
  stokes,     ///< K I, K Q, K U and K V
  matrix      ///< K J_p B J_q^H
};

/// What multiplies K. Each takes in the one before it, and the envelope takes in the horizon.
enum class RowFactors { none, envelope, smearing };

struct DeviceRows {
  Index count;
  const double* uvw_m;
  const std::int32_t* time;      ///< Null if nothing varies with time.
  const std::int32_t* antenna1;  ///< Both null if nothing varies with the antenna.
  const std::int32_t* antenna2;
  const double* sweep_m;  ///< These three may be null.
  const double* zenith;
  const double* width_hz;  ///< By channel.
};

/// Three numbers that load in two steps.
struct alignas(16) PaddedTriple {
  Triple value;
};

struct RowSource {
  PaddedTriple offset;  ///< From the phase centre.
  PaddedTriple abc;
};

/// Fills a tile's sources, and its fluxes as (group of channels, source, Stokes parameter, channel in the group), so
/// that no row evaluates a spectrum. The last group's spare channels repeat the last real one.
template <class Real>
struct TabulateSources {
  DeviceSky<Real> sky;
  PredictionTile tile;
  const Real* flux_factor;
  Index call_channels;
  int parts;
  int group;
  RowSource* sources;
  Real* fluxes;

  KOKKOS_INLINE_FUNCTION Index size() const {
    return ceil_div(tile.channels.count, group) * group * tile.sources.count;
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index lane = item % group;
    const Index entry = item / group;
    const Index source = tile.sources.first + entry % tile.sources.count;
    const Index in_tile = entry / tile.sources.count * group + lane;
    const Index channel = tile.channels.first + math::min(in_tile, tile.channels.count - 1);
    const Triple lmn = load_triple(sky.lmn, source);
    if (in_tile == 0) {
      sources[entry] = {{offset_from_centre(lmn)},
                        {sky.abc != nullptr ? load_triple(sky.abc, source) : Triple{{0, 0, 0}}}};
    }
    // The phasor would not pass on a position that is not a number.
    const double poison = 0 * (lmn[0] + lmn[1] + lmn[2]);
    const auto flux = sky.apparent_stokes(source, tile.frequency_hz[channel]);
    for (int k = 0; k < parts; ++k) {
      const bool scaled = flux_factor != nullptr && k < sky.stokes_count;
      const double factor = scaled ? flux_factor[(source * call_channels + channel) * sky.stokes_count + k] : 1;
      fluxes[(entry * parts + k) * group + lane] = static_cast<Real>(flux[k] * factor + poison);
    }
  }
};

/// J = E L for each of a tile's (source, time, antenna, channel).
template <class Real>
struct TurnBeam {
  DeviceInstrument<Real> instrument;
  PredictionTile tile;
  const Complex<Real>* beam;
  Index correlations;
  Complex<Real>* jones;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index pair = item / tile.channels.count;
    const Index time = tile.times.first + pair / instrument.antennas % tile.times.count;
    store_matrix(jones, item,
                 beam_matrix(beam, item, correlations) * instrument.rotation(time, pair % instrument.antennas));
  }
};

/// Applies the gains, and before them the feeds' rotation unless a cube's Jones terms held it.
template <class Real>
KOKKOS_FUNCTION Matrix2<Real> through_instrument(const DeviceInstrument<Real>& instrument, const Matrix2<Real>& sum,
                                                 bool rotate, Index time, Index p, Index q, Index channel) {
  return instrument.amplified(rotate ? instrument.rotated(sum, time, p, q) : sum, time, p, q, channel);
}

/// A thread has one row and `group` channels. Neighbouring threads have the same channels, and so load the same source
/// at the same time. Each phase is found afresh, so channels may lie anywhere and do not affect each other.
template <class Real, RowSum kind, RowFactors factors, int group>
struct SumRows {
  static constexpr int parts = kind == RowSum::intensity ? 1 : 4;
  /// Sources are summed this many at a time, which keeps the rounding of a long sum small.
  static constexpr int batch = 64;

  struct Row {
    Triple uvw_m;
    Triple sweep_m;
    Triple zenith;
    Index time;
    Index p;
    Index q;
  };

  struct Channels {
    Index first;  ///< In the tile.
    double per_m[group];
    Real narrow_per_m[group];
    Real halvings_per_m2[group];
    Real width_per_m[group];
  };

  struct alignas(group * sizeof(Real) < 16 ? sizeof(Real) : 16) Fluxes {
    Real at[parts][group];
  };

  struct Sums {
    Real real[parts][group];
    Real imag[parts][group];
  };

  DeviceInstrument<Real> instrument;
  DeviceRows rows;
  PredictionTile tile;
  const RowSource* sources;
  const Real* fluxes;
  const Complex<Real>* jones;
  Complex<Real>* vis;

  KOKKOS_INLINE_FUNCTION Index size() const { return ceil_div(tile.channels.count, group) * rows.count; }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index index = item % rows.count;
    const Row row = load_row(index);
    const bool valid = is_valid(row);
    if (valid && kind == RowSum::matrix && !in_range(row.time - tile.times.first, tile.times.count)) return;
    const Channels channels = load_channels(item / rows.count * group);

    Sums total{};
    for (Index first = 0; valid && first < tile.sources.count; first += batch) {
      const Sums sums = sum_batch(first, row, channels);
      FRINGEKIT_UNROLL
      for (int k = 0; k < parts * group; ++k) {
        total.real[k / group][k % group] += sums.real[k / group][k % group];
        total.imag[k / group][k % group] += sums.imag[k / group][k % group];
      }
    }

    // Copied, so that the loop below need not be unrolled to keep the sums above in registers.
    Complex<Real> result[group][parts];
    FRINGEKIT_UNROLL
    for (int k = 0; k < parts * group; ++k) {
      result[k % group][k / group] = Complex<Real>(total.real[k / group][k % group], total.imag[k / group][k % group]);
    }
    FRINGEKIT_NO_UNROLL
    for (Index c = 0; c < math::min<Index>(group, tile.channels.count - channels.first); ++c) {
      const Index channel = tile.channels.first + channels.first + c;
      const Index at = index * instrument.channels + channel;
      store_matrix(vis, at,
                   valid ? load_matrix(vis, at) + visibility(result[c], row, channel) : invalid_matrix<Real>());
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index clamped(Index channel) const { return math::min(channel, tile.channels.count - 1); }

  KOKKOS_FORCEINLINE_FUNCTION Row load_row(Index index) const {
    const bool by_antenna = rows.antenna1 != nullptr;
    const Triple none{{0, 0, 0}};
    return {load_triple(rows.uvw_m, index),
            rows.sweep_m != nullptr ? load_triple(rows.sweep_m, index) : none,
            rows.zenith != nullptr ? load_triple(rows.zenith, index) : none,
            rows.time != nullptr ? rows.time[index] : 0,
            by_antenna ? rows.antenna1[index] : 0,
            by_antenna ? rows.antenna2[index] : 0};
  }

  KOKKOS_FORCEINLINE_FUNCTION bool is_valid(const Row& row) const {
    return 0 * (row.uvw_m[0] + row.uvw_m[1] + row.uvw_m[2]) == 0 &&
           (rows.time == nullptr || in_range(row.time, instrument.times)) &&
           (rows.antenna1 == nullptr || (in_range(row.p, instrument.antennas) && in_range(row.q, instrument.antennas)));
  }

  KOKKOS_FORCEINLINE_FUNCTION Channels load_channels(Index first) const {
    constexpr double per_light_speed = 1 / light_speed_m_per_s;
    Channels channels;
    channels.first = first;
    FRINGEKIT_UNROLL
    for (int c = 0; c < group; ++c) {
      const Index channel = tile.channels.first + clamped(first + c);
      const double per_m = tile.frequency_hz[channel] * per_light_speed;
      channels.per_m[c] = per_m;
      channels.narrow_per_m[c] = static_cast<Real>(per_m);
      channels.halvings_per_m2[c] = static_cast<Real>(per_m * per_m * log2_e);
      channels.width_per_m[c] =
          static_cast<Real>(rows.width_hz != nullptr ? rows.width_hz[channel] * per_light_speed : 0);
    }
    return channels;
  }

  KOKKOS_FORCEINLINE_FUNCTION static double dot(const Triple& a, const Triple& b) {
    return multiply_add(a[0], b[0], multiply_add(a[1], b[1], a[2] * b[2]));
  }

  KOKKOS_FORCEINLINE_FUNCTION Sums sum_batch(Index first, const Row& row, const Channels& channels) const {
    const auto* const own =
        reinterpret_cast<const Fluxes*>(fluxes) + channels.first / group * tile.sources.count + first;
    const RowSource* const listed = sources + first;
    const auto count = static_cast<int>(math::min<Index>(batch, tile.sources.count - first));
    const double horizon = rows.zenith == nullptr ? -1 : -row.zenith[2];
    Sums sums{};
    // Each source is loaded while the one before it is summed.
    Triple next_offset = load_constant(&listed->offset).value;
    for (int s = 0; s < count; ++s) {
      const Triple offset = next_offset;
      next_offset = load_constant(&listed[math::min(s + 1, count - 1)].offset).value;
      const Fluxes flux = load_constant(own + s);
      const double path_m = dot(row.uvw_m, offset);
      [[maybe_unused]] const auto narrow_path_m = static_cast<Real>(path_m);
      [[maybe_unused]] const auto swept_m = static_cast<Real>(dot(row.sweep_m, offset));
      Real exponent_m2 = 0;
      if constexpr (factors != RowFactors::none) {
        const Triple abc = load_constant(&listed[s].abc).value;
        exponent_m2 = static_cast<Real>(envelope_exponent(abc, row.uvw_m[0], row.uvw_m[1]));
        // A source below the horizon gets an envelope of 0, which spares the loop a branch.
        if (dot(row.zenith, offset) <= horizon) exponent_m2 = static_cast<Real>(1e30);
      }

      Real real[group];
      Real imag[group];
      FRINGEKIT_UNROLL
      FRINGEKIT_SIMD
      for (int c = 0; c < group; ++c) {
        Real factor = 1;
        if constexpr (factors != RowFactors::none) factor = quick_halvings(exponent_m2 * channels.halvings_per_m2[c]);
        if constexpr (factors == RowFactors::smearing) {
          factor *= quick_smearing(narrow_path_m * channels.width_per_m[c], swept_m * channels.narrow_per_m[c]);
        }
        real[c] = factor * quick_phasor<Real>(path_m, channels.per_m[c]).cos;
        imag[c] = factor * quick_phasor<Real>(path_m, channels.per_m[c]).sin;
      }
      if constexpr (kind == RowSum::matrix) {
        add_matrices(real, imag, flux, first + s, row, channels.first, sums);
      } else {
        add_fluxes(real, imag, flux, sums);
      }
    }
    return sums;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add_fluxes(const Real* real, const Real* imag, const Fluxes& flux,
                                                     Sums& sums) {
    FRINGEKIT_UNROLL
    for (int part = 0; part < parts; ++part) {
      FRINGEKIT_UNROLL
      FRINGEKIT_SIMD
      for (int c = 0; c < group; ++c) {
        sums.real[part][c] = multiply_add(real[c], flux.at[part][c], sums.real[part][c]);
        sums.imag[part][c] = multiply_add(imag[c], flux.at[part][c], sums.imag[part][c]);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_matrices(const Real* real, const Real* imag, const Fluxes& flux, Index source,
                                                const Row& row, Index first_channel, Sums& sums) const {
    const Index first_antenna = (source * tile.times.count + row.time - tile.times.first) * instrument.antennas;
    FRINGEKIT_UNROLL
    for (int c = 0; c < group; ++c) {
      const Index channel = clamped(first_channel + c);
      const Matrix2<Real> coherency =
          load_matrix(jones, (first_antenna + row.p) * tile.channels.count + channel) *
          brightness<Real>(instrument.feed, flux.at[0][c], flux.at[1][c], flux.at[2][c], flux.at[3][c]) *
          adjoint(load_matrix(jones, (first_antenna + row.q) * tile.channels.count + channel));
      Complex<Real> terms[4];
      store_matrix(terms, 0, Complex<Real>(real[c], imag[c]) * coherency);
      FRINGEKIT_UNROLL
      for (int part = 0; part < 4; ++part) {
        sums.real[part][c] += terms[part].real();
        sums.imag[part][c] += terms[part].imag();
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> visibility(const Complex<Real> (&sum)[parts], const Row& row,
                                                       Index channel) const {
    Matrix2<Real> value;
    if constexpr (kind == RowSum::intensity) {
      value = scalar_matrix(sum[0]);
    } else if constexpr (kind == RowSum::stokes) {
      value = brightness(instrument.feed, sum[0], sum[1], sum[2], sum[3]);
    } else {
      value = load_matrix(sum, 0);
    }
    return instrument.times == 0
               ? value
               : through_instrument(instrument, value, kind != RowSum::matrix, row.time, row.p, row.q, channel);
  }
};

}  // namespace fringekit::detail
