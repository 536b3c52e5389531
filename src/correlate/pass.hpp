#pragma once

// What the correlator's kernels share. A call is cut into passes over the sources. In a pass, an algorithm writes
// partial sums for ranges of sources, and `add_parts` adds those to the visibilities in a fixed order.

#include "core/backends.hpp"
#include "core/series.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/core/math.hpp"
#include "fringekit/correlate/correlator.hpp"

namespace fringekit::detail {

/// A station's place relative to the array's middle, in wavelengths.
struct alignas(16) StationRecord {
  double uvw[3];
  double sweep[3];  ///< How far uvw moves in one integration.
};

/// Bounds on the lengths of some stations' uvw, and of the vectors that give their smearing arguments.
struct Reach {
  float uvw;
  float smearing;
};

struct RankedStation {
  int index;
  Reach reach;  ///< Of this station and all that rank before it.
};

struct alignas(16) SourceRecord {
  double offset[3];  ///< l, m, n - 1.
  double axes[4];    ///< With (x, y) = axes (u, v), the envelope is 2^-(x^2 + y^2).
  float distance;    ///< The length of `offset`.
  float size;        ///< The most that x changes in a wavelength, or -1 if hyperbolic.

  /// Rounding can leave a thin ellipse slightly so. Then y^2 is subtracted.
  KOKKOS_FORCEINLINE_FUNCTION bool hyperbolic() const { return size < 0; }
};

/// For Gaussians and smearing. Stations are then summed in the order of their ranks, and `add_parts` undoes that.
/// All are null in a pass that has no use for them.
struct Records {
  StationRecord* stations;
  RankedStation* ranks;
  SourceRecord* sources;
};

/// The start of a reduction by `+=`.
template <class T>
struct StartsEmpty {
  KOKKOS_FORCEINLINE_FUNCTION static T sum() { return {}; }
};

template <class Real>
struct Pass {
  const Complex<Real>* jones;  ///< At this pass's first source.
  const Real* stokes;
  Records records;
  Complex<Real>* parts;  ///< (part, pair, element).
  Index jones_stride;    ///< Sources in the whole call.
  Index pairs;           ///< Baselines, or stations for auto-correlations.
  double fractional_bandwidth;
  int stations;
  int sources;
  int order;  ///< 1 for scalar terms and 2 for matrices.
  int most_parts;
  bool gaussian;
  bool smeared;
  bool autos;

  KOKKOS_FORCEINLINE_FUNCTION bool shaped() const { return gaussian || smeared; }
  KOKKOS_FORCEINLINE_FUNCTION int station_of_rank(int rank) const {
    return records.ranks != nullptr ? records.ranks[rank].index : rank;
  }
};

/// Tiles of stations differ in their work by being on the diagonal, or in the last column, or both.
inline constexpr int on_diagonal = 1, in_last_column = 2, tile_kinds = 4;

/// How many partial sums an algorithm left for each pair, by the kind of its tile.
struct PartCounts {
  int of_kind[tile_kinds] = {1, 1, 1, 1};
  int tile = 0;  ///< Stations on a side, or 0 if there are no tiles and the counts are equal.

  /// Whether a part holds Re + Im of V[p, q] for every p < q, and then of V[q, p], in place of complex numbers.
  bool real_squares = false;

  static PartCounts all(int parts) { return {{parts, parts, parts, parts}}; }
};

/// In single precision, no more terms than this are added one after another before they join a partial sum.
inline constexpr int longest_run = 256;

struct StationPair {
  int p;
  int q;
};

/// Adding q to it gives `baseline_index`, in the 32 bits that a plan's stations need.
KOKKOS_FORCEINLINE_FUNCTION int baselines_before(int p, int stations) { return p * (2 * stations - 3 - p) / 2 - 1; }

/// Where an element of a 2 x 2 matrix is in its transpose.
KOKKOS_FORCEINLINE_FUNCTION int transposed(int corner) { return corner % 3 == 0 ? corner : 3 - corner; }

/// The inverse of `baseline_index`.
KOKKOS_INLINE_FUNCTION StationPair baseline_stations(Index baseline, Index stations) {
  const Index from_end = baseline_count(stations) - 1 - baseline;
  const auto rows_after = static_cast<Index>((math::sqrt(8 * static_cast<double>(from_end) + 1) - 1) / 2);
  const Index p = stations - 2 - rows_after;
  return {static_cast<int>(p), static_cast<int>(baseline - baseline_index(p, p + 1, stations) + p + 1)};
}

struct SourceRange {
  int begin;
  int end;
};

/// One of `parts` nearly equal ranges, each starting at a multiple of `grain`.
KOKKOS_INLINE_FUNCTION SourceRange part_range(int sources, int part, int parts, int grain) {
  const int grains = (sources + grain - 1) / grain;
  return {grains * part / parts * grain, math::min(sources, grains * (part + 1) / parts * grain)};
}

/// `Order` x `Order` complex numbers by rows, as real and imaginary parts.
template <class Real, int Order>
struct Matrix {
  static constexpr int size = 2 * Order * Order;
  Real at[size] = {};

  KOKKOS_FORCEINLINE_FUNCTION Real& operator[](int k) { return at[k]; }
  KOKKOS_FORCEINLINE_FUNCTION const Real& operator[](int k) const { return at[k]; }

  KOKKOS_FORCEINLINE_FUNCTION Matrix& operator+=(const Matrix& other) {
    for (int k = 0; k < size; ++k) at[k] += other.at[k];
    return *this;
  }
};

template <int Order, class Real>
KOKKOS_FORCEINLINE_FUNCTION const Complex<Real>* jones_address(const Pass<Real>& pass, int station, int source) {
  return pass.jones + (station * pass.jones_stride + source) * (Order * Order);
}

template <int Order, class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix<Real, Order> load_jones(const Pass<Real>& pass, int station, int source) {
  const Complex<Real>* const address = jones_address<Order>(pass, station, source);
  Matrix<Real, Order> jones;
  for (int k = 0; k < Order * Order; ++k) {
    const Complex<Real> element = address[k];
    jones[2 * k] = element.real();
    jones[2 * k + 1] = element.imag();
  }
  return jones;
}

/// B = [[xx, xy], [conj(xy), yy]], or xx = I alone for scalar terms.
template <class Real, int Order>
struct Brightness {
  Real xx = 0;
  Real yy = 0;
  Real xy_real = 0;
  Real xy_imag = 0;

  KOKKOS_FORCEINLINE_FUNCTION static Brightness of(const Pass<Real>& pass, int source) {
    return of(pass.stokes + 4 * source);
  }

  KOKKOS_FORCEINLINE_FUNCTION static Brightness of(const Real* stokes) {
    if constexpr (Order == 1) {
      return {stokes[0]};
    } else {
      return {stokes[0] + stokes[1], stokes[0] - stokes[1], stokes[2], stokes[3]};
    }
  }

  /// Replaces one row of J by that row of J B.
  KOKKOS_FORCEINLINE_FUNCTION void apply_to_row(Real* row) const {
    const Real a = row[0], b = row[1];
    if constexpr (Order == 1) {
      row[0] = a * xx;
      row[1] = b * xx;
    } else {
      const Real c = row[2], d = row[3];
      row[0] = a * xx + c * xy_real + d * xy_imag;
      row[1] = b * xx + d * xy_real - c * xy_imag;
      row[2] = c * yy + a * xy_real - b * xy_imag;
      row[3] = d * yy + b * xy_real + a * xy_imag;
    }
  }

  /// Replaces J by J B.
  KOKKOS_FORCEINLINE_FUNCTION void apply(Real* jones) const {
    for (int row = 0; row < Order; ++row) apply_to_row(jones + 2 * Order * row);
  }
};

/// sum += factor left right^H, for anything indexed as a `Matrix` is.
template <int Order, class Real, class Sum, class Left, class Right>
KOKKOS_FORCEINLINE_FUNCTION void add_product(Sum&& sum, Real factor, const Left& left, const Right& right) {
  FRINGEKIT_UNROLL
  for (int i = 0; i < Order; ++i) {
    FRINGEKIT_UNROLL
    for (int k = 0; k < Order; ++k) {
      const Real a = factor * left[2 * (Order * i + k)];
      const Real b = factor * left[2 * (Order * i + k) + 1];
      FRINGEKIT_UNROLL
      for (int j = 0; j < Order; ++j) {
        const Real c = right[2 * (Order * j + k)];
        const Real d = right[2 * (Order * j + k) + 1];
        const int element = 2 * (Order * i + j);
        sum[element] = multiply_add(b, d, multiply_add(a, c, sum[element]));
        sum[element + 1] = multiply_add(a, -d, multiply_add(b, c, sum[element + 1]));
      }
    }
  }
}

/// Starts a pair's partial sum with `sum`, or adds to it.
template <int Order, class Real, class Sum>
KOKKOS_FORCEINLINE_FUNCTION void store_part(const Pass<Real>& pass, int part, Index pair, const Sum& sum, bool first) {
  // Parts are the plan's own memory, which is aligned for the widest stores.
  constexpr int size = Matrix<Real, Order>::size, word_size = math::min<int>(size, 16 / sizeof(Real));
  using Word = Packed<Real, word_size>;
  Word* const target = reinterpret_cast<Word*>(pass.parts + (part * pass.pairs + pair) * (Order * Order));
  Word words[size / word_size] = {};
  for (int k = 0; !first && k < size / word_size; ++k) words[k] = target[k];
  FRINGEKIT_UNROLL
  for (int k = 0; k < size; ++k) words[k / word_size].at[k % word_size] += sum[k];
  for (int k = 0; k < size / word_size; ++k) target[k] = words[k];
}

}  // namespace fringekit::detail
