// With V = sum S K and g the gradient in V, dL/dS = Re sum conj(g) K. K's phase gives
// dL/dl = -2 pi S Im sum conj(g) K (u - w l / n), with uvw in wavelengths, and likewise for m.

#include "fringekit/predict/gradient.hpp"

#include <algorithm>

#include "core/device.hpp"
#include "core/quick_terms.hpp"
#include "fringekit/core/launch.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit {
namespace detail {
namespace {

/// The (range of rows, channel, source) triples that one launch sums. A GPU needs many to be kept busy.
template <class Exec>
constexpr Index most_partial_sums = is_host<Exec> ? 1 << 12 : 1 << 18;

/// A partial sum has one number for each Stokes parameter, and then one for each of u, v and w.
constexpr int most_values = 4 + 3;

/// Rows are summed this many at a time in the plan's precision, and those sums are added in double.
constexpr int row_batch = 64;

/// A call's arrays, and the sources and channels of one launch.
template <class Real>
struct GradientTile {
  const double* lmn;
  const double* abc;
  const Real* flux;
  const double* uvw_m;
  const double* frequency_hz;
  const Complex<Real>* vis_gradient;
  double* flux_gradient;
  double* lm_gradient;
  double* sums;  ///< (range of rows, channel, value, source).
  Index rows;
  Index call_channels;
  Index flux_channels;
  int stokes_count;
  Feed feed;
  Index first_source = 0;
  Index sources = 0;
  Index first_channel = 0;
  Index channels = 0;
  Index row_ranges = 0;

  KOKKOS_INLINE_FUNCTION Index sums_per_range() const { return channels * (stokes_count + 3) * sources; }

  KOKKOS_INLINE_FUNCTION double& sum(Index range, Index channel, int value, Index source) const {
    return sums[range * sums_per_range() + (channel * (stokes_count + 3) + value) * sources + source];
  }

  /// Of Stokes I, for a source and channel of the tile.
  KOKKOS_INLINE_FUNCTION Index flux_index(Index source, Index channel) const {
    return ((first_source + source) * flux_channels + (flux_channels == 1 ? 0 : first_channel + channel)) *
           stokes_count;
  }
};

/// A thread sums one range of rows in one channel, for as many sources as fill a CPU's vector.
template <class Real, int stokes_count, int group>
struct SumGradient {
  static constexpr int values = stokes_count + 3;

  struct Sources {
    double offset[3][group];
    double abc[3][group];
    Real flux[stokes_count][group];
  };

  GradientTile<Real> tile;

  KOKKOS_INLINE_FUNCTION Index size() const { return ceil_div(tile.sources, group) * tile.channels * tile.row_ranges; }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index groups = ceil_div(tile.sources, group), first = item % groups * group;
    const Index channel = item / groups % tile.channels, range = item / groups / tile.channels;
    const Index share = ceil_div(tile.rows, tile.row_ranges), end = math::min((range + 1) * share, tile.rows);
    const double per_m = tile.frequency_hz[tile.first_channel + channel] / light_speed_m_per_s;
    const Sources sources = load_sources(first, channel);

    double total[values][group] = {};
    for (Index begin = range * share; begin < end; begin += row_batch) {
      Real sums[values][group] = {};
      for (Index row = begin; row < math::min(begin + row_batch, end); ++row) {
        add_row(sources, row, channel, per_m, sums);
      }
      FRINGEKIT_UNROLL
      for (int value = 0; value < values; ++value) {
        for (int s = 0; s < group; ++s) total[value][s] += sums[value][s];
      }
    }
    FRINGEKIT_UNROLL
    for (int value = 0; value < values; ++value) {
      const double scale = value < stokes_count ? 1 : -2 * pi * per_m;
      for (int s = 0; s < group; ++s) {
        if (first + s < tile.sources) tile.sum(range, channel, value, first + s) = scale * total[value][s];
      }
    }
  }

  /// The last group's spare places repeat the last source.
  KOKKOS_FORCEINLINE_FUNCTION Sources load_sources(Index first, Index channel) const {
    Sources sources;
    for (int s = 0; s < group; ++s) {
      const Index source = math::min(first + s, tile.sources - 1);
      const Triple offset = offset_from_centre(load_triple(tile.lmn, tile.first_source + source));
      const Triple abc = tile.abc != nullptr ? load_triple(tile.abc, tile.first_source + source) : Triple{{0, 0, 0}};
      for (int axis = 0; axis < 3; ++axis) {
        sources.offset[axis][s] = offset[axis];
        sources.abc[axis][s] = abc[axis];
      }
      for (int k = 0; k < stokes_count; ++k) sources.flux[k][s] = tile.flux[tile.flux_index(source, channel) + k];
    }
    return sources;
  }

  /// The conjugate of the gradient in each Stokes parameter's visibility: the transpose of `brightness`.
  KOKKOS_FORCEINLINE_FUNCTION Kokkos::Array<Complex<Real>, stokes_count> stokes_weights(Index sample) const {
    using Weights = Kokkos::Array<Complex<Real>, stokes_count>;
    if constexpr (stokes_count == 1) {
      return Weights{{Kokkos::conj(tile.vis_gradient[sample])}};
    } else {
      const Matrix2<Real> g = adjoint(load_matrix(tile.vis_gradient, sample));
      const Complex<Real> split = g.xx - g.yy, even = g.yx + g.xy, odd = Complex<Real>(0, 1) * (g.yx - g.xy);
      return tile.feed == Feed::linear ? Weights{{g.xx + g.yy, split, even, odd}}
                                       : Weights{{g.xx + g.yy, even, odd, split}};
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_row(const Sources& sources, Index row, Index channel, double per_m,
                                           Real (&sums)[values][group]) const {
    const auto weights = stokes_weights(row * tile.call_channels + tile.first_channel + channel);
    // A sample that the loss leaves out may have no finite uvw.
    bool counts = false;
    for (int k = 0; k < stokes_count; ++k) counts = counts || weights[k].real() != 0 || weights[k].imag() != 0;
    if (!counts) return;

    const Triple uvw = load_triple(tile.uvw_m, row);
    const double u = uvw[0], v = uvw[1], w = uvw[2];
    Real real[group], imag[group], turn[group] = {};
    FRINGEKIT_SIMD
    for (int s = 0; s < group; ++s) {
      const double path_m =
          multiply_add(u, sources.offset[0][s], multiply_add(v, sources.offset[1][s], w * sources.offset[2][s]));
      real[s] = quick_phasor<Real>(path_m, per_m).cos;
      imag[s] = quick_phasor<Real>(path_m, per_m).sin;
    }
    if (tile.abc != nullptr) {
      const double scale = per_m * per_m * log2_e, uu = scale * u * u, uv = 2 * scale * u * v, vv = scale * v * v;
      FRINGEKIT_SIMD
      for (int s = 0; s < group; ++s) {
        const Real envelope =
            quick_halvings(static_cast<Real>(sources.abc[0][s] * uu + sources.abc[1][s] * uv + sources.abc[2][s] * vv));
        real[s] *= envelope;
        imag[s] *= envelope;
      }
    }
    FRINGEKIT_UNROLL
    for (int k = 0; k < stokes_count; ++k) {
      const Real a = weights[k].real(), b = weights[k].imag();
      FRINGEKIT_SIMD
      for (int s = 0; s < group; ++s) {
        sums[k][s] += multiply_add(a, real[s], -b * imag[s]);
        turn[s] = multiply_add(sources.flux[k][s], multiply_add(a, imag[s], b * real[s]), turn[s]);
      }
    }
    FRINGEKIT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const auto length_m = static_cast<Real>(uvw[axis]);
      FRINGEKIT_SIMD
      for (int s = 0; s < group; ++s) {
        sums[stokes_count + axis][s] = multiply_add(length_m, turn[s], sums[stokes_count + axis][s]);
      }
    }
  }
};

/// Leaves the sum over all ranges of rows in the place of the first.
template <class Real>
struct AddRanges {
  GradientTile<Real> tile;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    double total = 0;
    for (Index range = 0; range < tile.row_ranges; ++range) total += tile.sums[range * tile.sums_per_range() + item];
    tile.sums[item] = total;
  }
};

template <class Real>
struct AddToGradients {
  GradientTile<Real> tile;

  KOKKOS_INLINE_FUNCTION void operator()(Index source) const {
    Triple along{{0, 0, 0}};
    for (Index channel = 0; channel < tile.channels; ++channel) {
      double* const flux_gradient = tile.flux_gradient + tile.flux_index(source, channel);
      for (int k = 0; k < tile.stokes_count; ++k) flux_gradient[k] += tile.sum(0, channel, k, source);
      for (int axis = 0; axis < 3; ++axis) along[axis] += tile.sum(0, channel, tile.stokes_count + axis, source);
    }
    const Triple lmn = load_triple(tile.lmn, tile.first_source + source);
    for (int axis = 0; axis < 2; ++axis) {
      tile.lm_gradient[2 * (tile.first_source + source) + axis] += along[axis] - along[2] * lmn[axis] / lmn[2];
    }
  }
};

template <int stokes_count, class Real, class Exec>
void add_tile(const Exec& exec, const GradientTile<Real>& tile) {
  constexpr int group = is_host<Exec> ? 64 / sizeof(Real) : 1;
  const SumGradient<Real, stokes_count, group> sum{tile};
  Kokkos::parallel_for("fringekit::SkyGradient::sum_rows", LargeKernelRange<Exec>(exec, 0, sum.size()), sum);
  Kokkos::parallel_for("fringekit::SkyGradient::add_ranges", Range<Exec>(exec, 0, tile.sums_per_range()),
                       AddRanges<Real>{tile});
  Kokkos::parallel_for("fringekit::SkyGradient::add_channels", Range<Exec>(exec, 0, tile.sources),
                       AddToGradients<Real>{tile});
}

}  // namespace
}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
SkyGradient<Real, Exec>::SkyGradient(const Exec& exec)
    : exec_(exec),
      partial_sums_(
          detail::allocate<double*>(exec, "fringekit::SkyGradient::partial_sums", scratch_bytes() / sizeof(double))) {}

template <Precision Real, ExecutionSpace Exec>
Index SkyGradient<Real, Exec>::scratch_bytes() {
  return detail::most_partial_sums<Exec> * detail::most_values * Index{sizeof(double)};
}

template <Precision Real, ExecutionSpace Exec>
void SkyGradient<Real, Exec>::add(const FittedSky<Real, Exec>& sky, const Coordinates<Exec>& uvw_m,
                                  const Frequencies<Exec>& frequency_hz,
                                  const Array<const Complex<Real>***, Exec>& vis_gradient,
                                  const Array<double***, Exec>& flux_gradient,
                                  const Array<double**, Exec>& lm_gradient) {
  using namespace detail;
  const Region region("fringekit::SkyGradient::add");
  const auto sources = static_cast<Index>(sky.lmn.extent(0)), rows = static_cast<Index>(uvw_m.extent(0));
  const auto channels = static_cast<Index>(frequency_hz.extent(0));
  const Index flux_channels = sky.flux_jy.extent(1) == 1 ? 1 : channels;
  const int stokes_count = sky.flux_jy.extent(2) == 1 ? 1 : 4;
  require_shape("sky.lmn", sky.lmn, {sources, 3});
  require_shape("sky.flux_jy", sky.flux_jy, {sources, flux_channels, stokes_count});
  if (sky.gaussian_abc.size() > 0) require_shape("sky.gaussian_abc", sky.gaussian_abc, {sources, 3});
  require_shape("uvw_m", uvw_m, {rows, 3});
  require_shape("vis_gradient", vis_gradient, {rows, channels, stokes_count});
  require_shape("flux_gradient", flux_gradient, {sources, flux_channels, stokes_count});
  require_shape("lm_gradient", lm_gradient, {sources, 2});
  if (rows == 0) return;

  GradientTile<Real> tile{sky.lmn.data(),
                          data_or_null(sky.gaussian_abc),
                          sky.flux_jy.data(),
                          uvw_m.data(),
                          frequency_hz.data(),
                          vis_gradient.data(),
                          flux_gradient.data(),
                          lm_gradient.data(),
                          partial_sums_.data(),
                          rows,
                          channels,
                          flux_channels,
                          stokes_count,
                          sky.feed};
  constexpr Index capacity = most_partial_sums<Exec>, most_sources = is_host<Exec> ? 64 : 4096, most_ranges = 2048;
  for (; tile.first_source < sources; tile.first_source += tile.sources) {
    tile.sources = std::min(most_sources, sources - tile.first_source);
    for (tile.first_channel = 0; tile.first_channel < channels; tile.first_channel += tile.channels) {
      tile.channels = std::min(capacity / tile.sources, channels - tile.first_channel);
      tile.row_ranges = std::min({capacity / (tile.sources * tile.channels), ceil_div(rows, row_batch), most_ranges});
      stokes_count == 1 ? add_tile<1>(exec_, tile) : add_tile<4>(exec_, tile);
    }
  }
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class SkyGradient<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
