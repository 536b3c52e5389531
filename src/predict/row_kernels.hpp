#pragma once

// The kernels of RowPredictor. Each launch takes one tile of sources and channels, and with a cube one of times.

#include "core/intrinsics.hpp"
#include "fringekit/core/launch.hpp"
#include "predict/cube_sampler.hpp"

namespace fringekit::detail {

/// What a row's thread adds up for each channel.
enum class RowSum {
  intensity,  ///< K I
  stokes,     ///< K I, K Q, K U and K V
  matrix      ///< K J_p B J_q^H
};

/// Fills (source, channel, stokes) for a tile, so that no row evaluates a spectrum.
template <class Real>
struct TabulateFluxes {
  DeviceSky<Real> sky;
  PredictionTile tile;
  int stokes_count;
  Real* fluxes;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const auto flux = sky.apparent_stokes(tile.sources.first + item / tile.channels.count,
                                          tile.frequency_hz[tile.channels.first + item % tile.channels.count]);
    for (int k = 0; k < stokes_count; ++k) fluxes[item * stokes_count + k] = static_cast<Real>(flux[k]);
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

struct DeviceRows {
  Index count;
  const double* uvw_m;
  const std::int32_t* time;      ///< Null if nothing varies with time.
  const std::int32_t* antenna1;  ///< Both null if nothing varies with the antenna.
  const std::int32_t* antenna2;
};

/// A thread has one row and `group` channels. Its team passes the sources through scratch, a batch at a time.
template <class Real, class Exec, RowSum kind>
struct SumRows {
  using Team = typename Kokkos::TeamPolicy<Exec>::member_type;

  static constexpr int team_size = is_host<Exec> ? 1 : 128;
  static constexpr int batch = 64;
  static constexpr int parts = kind == RowSum::intensity ? 1 : 4;
  static constexpr int group = kind == RowSum::intensity ? 8 : 4;

  struct Batch {
    double offset[batch][3];
    double abc[batch][3];
    Real flux[batch][group][parts];
  };

  struct Row {
    Triple uvw_m;
    Index time;
    Index p;
    Index q;
  };

  using Sums = Complex<Real>[group][parts];

  const double* lmn;
  const double* abc;
  DeviceInstrument<Real> instrument;
  DeviceRows rows;
  PredictionTile tile;
  LaunchGrid grid;  ///< Channel groups, then rows.
  const Real* fluxes;
  const Complex<Real>* jones;
  Complex<Real>* vis;

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    const Index3 block = grid.block(team.league_rank());
    const Index index = block.y * team_size + team.team_rank();
    const Index first_channel = block.x * group;
    const bool exists = index < rows.count;
    const Row row = exists ? load_row(index) : Row{};
    const bool valid = exists && is_valid(row);
    const bool active = valid && (kind != RowSum::matrix || in_range(row.time - tile.times.first, tile.times.count));
    if (kind == RowSum::matrix && !any_of_team(team, active || (exists && !valid))) return;

    double per_m[group];
    FRINGEKIT_UNROLL
    for (int c = 0; c < group; ++c) {
      per_m[c] = tile.frequency_hz[tile.channels.first + clamped(first_channel + c)] / light_speed_m_per_s;
    }

    Sums sums{};
    Batch& shared = team_scratch<Batch>(team);
    for (Index first = 0; first < tile.sources.count; first += batch) {
      const auto count = static_cast<int>(math::min<Index>(batch, tile.sources.count - first));
      team.team_barrier();
      load_batch(team, first, count, first_channel, shared);
      team.team_barrier();
      if (active && abc != nullptr) add_batch<true>(shared, first, count, row, first_channel, per_m, sums);
      if (active && abc == nullptr) add_batch<false>(shared, first, count, row, first_channel, per_m, sums);
    }

    if (!exists || (valid && !active)) return;
    FRINGEKIT_UNROLL
    for (int c = 0; c < group; ++c) {
      if (first_channel + c >= tile.channels.count) continue;
      const Index channel = tile.channels.first + first_channel + c;
      const Index at = index * instrument.channels + channel;
      store_matrix(vis, at, valid ? load_matrix(vis, at) + visibility(sums[c], row, channel) : invalid_matrix<Real>());
    }
  }

  /// The last group's spare channels repeat the last real one, so that the inner loop has no branch.
  KOKKOS_FORCEINLINE_FUNCTION Index clamped(Index channel) const { return math::min(channel, tile.channels.count - 1); }

  KOKKOS_INLINE_FUNCTION Row load_row(Index index) const {
    const bool by_antenna = rows.antenna1 != nullptr;
    return {load_triple(rows.uvw_m, index), rows.time != nullptr ? rows.time[index] : 0,
            by_antenna ? rows.antenna1[index] : 0, by_antenna ? rows.antenna2[index] : 0};
  }

  KOKKOS_INLINE_FUNCTION bool is_valid(const Row& row) const {
    return (rows.time == nullptr || in_range(row.time, instrument.times)) &&
           (rows.antenna1 == nullptr || (in_range(row.p, instrument.antennas) && in_range(row.q, instrument.antennas)));
  }

  KOKKOS_INLINE_FUNCTION static bool any_of_team(const Team& team, bool mine) {
    int count = mine ? 1 : 0;
    team.team_reduce(Kokkos::Sum<int>(count));
    return count > 0;
  }

  KOKKOS_INLINE_FUNCTION void load_batch(const Team& team, Index first, int count, Index first_channel,
                                         Batch& shared) const {
    for (int s = team.team_rank(); s < count; s += team_size) {
      const Index source = tile.sources.first + first + s;
      store_triple(shared.offset[s], 0, offset_from_centre(load_triple(lmn, source)));
      if (abc != nullptr) store_triple(shared.abc[s], 0, load_triple(abc, source));
    }
    for (int k = team.team_rank(); k < count * group; k += team_size) {
      const Real* const flux =
          fluxes + ((first + k / group) * tile.channels.count + clamped(first_channel + k % group)) * parts;
      for (int part = 0; part < parts; ++part) shared.flux[k / group][k % group][part] = flux[part];
    }
  }

  template <bool gaussian>
  KOKKOS_FORCEINLINE_FUNCTION void add_batch(const Batch& shared, Index first, int count, const Row& row,
                                             Index first_channel, const double (&per_m)[group], Sums& sums) const {
    for (int s = 0; s < count; ++s) {
      const double path_m = path_difference_m(row.uvw_m, load_triple(shared.offset[s], 0));
      const double exponent_m2 =
          gaussian ? envelope_exponent(load_triple(shared.abc[s], 0), row.uvw_m[0], row.uvw_m[1]) : 0;
      FRINGEKIT_UNROLL
      for (int c = 0; c < group; ++c) {
        Complex<Real> term = math::phasor<Real>(path_m * per_m[c]);
        if constexpr (gaussian) term *= Kokkos::exp(static_cast<Real>(-exponent_m2 * (per_m[c] * per_m[c])));
        if constexpr (kind == RowSum::matrix) {
          const Matrix2<Real> value = term * coherency(shared.flux[s][c], first + s, row, clamped(first_channel + c));
          store_matrix(sums[c], 0, load_matrix(sums[c], 0) + value);
        } else {
          FRINGEKIT_UNROLL
          for (int part = 0; part < parts; ++part) sums[c][part] += term * shared.flux[s][c][part];
        }
      }
    }
  }

  /// J_p B J_q^H.
  KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> coherency(const Real* flux, Index source, const Row& row,
                                                      Index channel) const {
    const Index first_antenna = (source * tile.times.count + row.time - tile.times.first) * instrument.antennas;
    return load_matrix(jones, (first_antenna + row.p) * tile.channels.count + channel) *
           brightness<Real>(instrument.feed, flux[0], flux[1], flux[2], flux[3]) *
           adjoint(load_matrix(jones, (first_antenna + row.q) * tile.channels.count + channel));
  }

  KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> visibility(const Complex<Real> (&sum)[parts], const Row& row,
                                                       Index channel) const {
    Matrix2<Real> value;
    if constexpr (kind == RowSum::intensity) {
      value = instrument.rotated(scalar_matrix(sum[0]), row.time, row.p, row.q);
    } else if constexpr (kind == RowSum::stokes) {
      value = instrument.rotated(brightness(instrument.feed, sum[0], sum[1], sum[2], sum[3]), row.time, row.p, row.q);
    } else {
      value = load_matrix(sum, 0);
    }
    return instrument.amplified(value, row.time, row.p, row.q, channel);
  }
};

}  // namespace fringekit::detail
