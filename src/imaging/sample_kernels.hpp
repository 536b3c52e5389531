#pragma once

// The Gridder's kernels over the samples of one batch, in the caller's order: their bounds, their places on the grid,
// and moving their values to and from the sorted order.

#include "imaging/gridder_design.hpp"
#include "imaging/sorted_samples.hpp"

namespace fringekit::detail {

/// A sample's uvw, mirrored and sheared.
struct SamplePoint {
  double u_m;
  double v_m;
  double w_m;
  double wavelengths_per_m;  ///< Negative if it is mirrored.
  bool mirrored;
};

template <class Real, class Exec>
struct SampleBatch {
  Sampling<Real, Exec> sampling;
  ImageField field;
  Index first;
  Index first_row;
  unsigned first_channel;
  int count;

  KOKKOS_INLINE_FUNCTION bool masked(Index item) const {
    return sampling.mask.size() > 0 && sampling.mask.data()[first + item] == 0;
  }

  KOKKOS_INLINE_FUNCTION Real weight(Index item) const {
    return sampling.weight.size() > 0 ? sampling.weight.data()[first + item] : 1;
  }

  // Fused products are spelt out, here and in Placer, so that every kernel finds the same cell for a sample.
  KOKKOS_INLINE_FUNCTION SamplePoint point(Index item) const {
    const auto channels = static_cast<unsigned>(sampling.frequency_hz.extent(0));
    const unsigned place = first_channel + static_cast<unsigned>(item), row = place / channels;
    const double* const uvw = sampling.uvw_m.data() + 3 * (first_row + row);
    const double scale = sampling.frequency_hz(place - row * channels) * (1 / light_speed_m_per_s);
    const bool mirrored = uvw[2] * scale < 0;
    return {Kokkos::fma(field.slope_l, uvw[2], uvw[0]), Kokkos::fma(field.slope_m, uvw[2], field.v_sign * uvw[1]),
            uvw[2], mirrored ? -scale : scale, mirrored};
  }

  /// The factor that is the same at every pixel.
  KOKKOS_INLINE_FUNCTION Complex<Real> centre_phasor(const SamplePoint& at) const {
    const double z = field.middle_z - field.slope_l * field.centre_l - field.slope_m * field.centre_m;
    const auto [sine, cosine] =
        series_phasor<Real>((at.u_m * field.centre_l + at.v_m * field.centre_m + at.w_m * z) * at.wavelengths_per_m);
    return {cosine, sine};
  }
};

/// Finds the largest |u|, |v|, |w| and -|w| by the bits of |x|, which order it and put NaN last. They start at `none`.
template <class Real, class Exec>
struct SurveySamples {
  static constexpr int figures = 4;
  static constexpr std::int64_t none = INT64_MIN;

  SampleBatch<Real, Exec> batch;
  Array<std::int64_t*, Exec> largest;

  KOKKOS_INLINE_FUNCTION void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    const Index share = ceil_div(batch.count, team.league_size()), begin = team.league_rank() * share;
    const Index end = math::min(begin + share, Index{batch.count});
    std::int64_t most[figures] = {none, none, none, none};
    for (Index item = begin + team.team_rank(); item < end; item += team.team_size()) {
      if (batch.masked(item)) continue;
      const SamplePoint at = batch.point(item);
      const auto bits = [&](double metres) { return bits_as<std::int64_t>(metres * at.wavelengths_per_m) & INT64_MAX; };
      const std::int64_t own[figures] = {bits(at.u_m), bits(at.v_m), bits(at.w_m), -bits(at.w_m)};
      for (int k = 0; k < figures; ++k) most[k] = math::max(most[k], own[k]);
    }
    FRINGEKIT_UNROLL
    for (int k = 0; k < figures; ++k) {
      team.team_reduce(Kokkos::Max<std::int64_t>(most[k]));
      if (team.team_rank() == 0) Kokkos::atomic_max(&largest(k), most[k]);
    }
  }
};

template <class Real, class Exec>
struct Placer {
  struct AxisPlace {
    int tile;
    int cell;
    Real offset;
  };

  SampleBatch<Real, Exec> batch;
  PlaneStack stack;
  int cells_u;
  int cells_v;
  int tile;
  int taps;
  double slabs_per_wavelength;

  KOKKOS_INLINE_FUNCTION AxisPlace along(double metres, double cells_per_m, int cells) const {
    const double odd = taps % 2;
    const double whole = math::floor(Kokkos::fma(metres, cells_per_m, odd / 2));
    const double offset = 2 * Kokkos::fma(metres, cells_per_m, -whole) + (odd - 1);
    Index first = static_cast<Index>(whole) + (cells / 2 - (taps - 1) / 2);
    if (first < 0 || first >= cells) first = (first % cells + cells) % cells;
    const auto cell = static_cast<unsigned>(first), side = static_cast<unsigned>(tile);
    return {static_cast<int>(cell / side), static_cast<int>(cell % side), static_cast<Real>(offset)};
  }

  KOKKOS_INLINE_FUNCTION SampleEntry<Real> place(Index item, int& bin) const {
    const SamplePoint at = batch.point(item);
    const AxisPlace u = along(at.u_m, at.wavelengths_per_m * (batch.field.pixel_l * cells_u), cells_u);
    const AxisPlace v = along(at.v_m, at.wavelengths_per_m * (batch.field.pixel_m * cells_v), cells_v);
    const double slabs = Kokkos::fma(at.w_m, at.wavelengths_per_m, -stack.min_w) * slabs_per_wavelength;
    const int slab = math::min(math::max(static_cast<int>(slabs), 0), stack.slabs - 1);
    bin = ((v.tile - stack.tiles_v.first) * stack.tiles_u.count + u.tile - stack.tiles_u.first) * stack.bins +
          slab / stack.slabs_per_bin;
    return {u.offset, v.offset, static_cast<Real>(2 * (slabs - slab) - 1),
            SampleEntry<Real>::pack(u.cell, v.cell, slab)};
  }

  KOKKOS_INLINE_FUNCTION int operator()(Index item) const {
    int bin = no_tile;
    if (!batch.masked(item)) place(item, bin);
    return bin;
  }
};

template <class Real, class Exec>
struct PlaceSamples {
  Placer<Real, Exec> placer;
  SortedTiles<Exec> sorted;
  Array<SampleEntry<Real>*, Exec> entries;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    int bin = 0;
    if (sorted.has_slot(item)) entries(sorted.slot(item)) = placer.place(item, bin);
  }
};

/// For each bin of w, the largest row of tiles that holds a sample, and minus the smallest.
template <class Exec>
struct FindTileRows {
  Array<int*, Exec> starts;
  Array<std::int64_t*, Exec> largest;  ///< (bin, 2).
  int bins;
  int tiles_across;

  /// A thread looks along one row of tiles in steps, from one of `phases` places.
  static constexpr int phases = 16;

  KOKKOS_INLINE_FUNCTION void operator()(Index index) const {
    const Index bin = index % bins, row = index / bins / phases;
    bool found = false;
    for (Index column = index / bins % phases; column < tiles_across; column += phases) {
      const Index key = (row * tiles_across + column) * bins + bin;
      found = found | (starts(key + 1) > starts(key));
    }
    if (!found) return;
    Kokkos::atomic_max(&largest(2 * bin), row);
    Kokkos::atomic_max(&largest(2 * bin + 1), -row);
  }
};

template <class Real, class Exec>
struct SortValues {
  SampleBatch<Real, Exec> batch;
  SortedTiles<Exec> sorted;
  const Complex<Real>* vis;
  Array<Complex<Real>*, Exec> values;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    if (!sorted.has_slot(item)) return;
    const SamplePoint at = batch.point(item);
    const Complex<Real> value = vis[batch.first + item] * batch.weight(item);
    values(sorted.slot(item)) = (at.mirrored ? Kokkos::conj(value) : value) * batch.centre_phasor(at);
  }
};

template <class Real, class Exec>
struct UnsortValues {
  SampleBatch<Real, Exec> batch;
  SortedTiles<Exec> sorted;
  Complex<Real>* vis;
  Array<Complex<Real>*, Exec> values;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    Complex<Real> value = 0;
    if (sorted.has_slot(item)) {
      const SamplePoint at = batch.point(item);
      value = values(sorted.slot(item)) * Kokkos::conj(batch.centre_phasor(at)) * batch.weight(item);
      if (at.mirrored) value = Kokkos::conj(value);
    }
    vis[batch.first + item] = value;
  }
};

}  // namespace fringekit::detail
