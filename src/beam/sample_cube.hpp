#pragma once

// A sample reads eight cells and writes one, so the first-level cache sets the pace. A thread keeps one time, antenna
// and channel and walks through sources. Its neighbours are other antennas, which land on the same few cells, and
// just enough channels to fill a line of the result.

#include "beam/cells.hpp"
#include "core/device.hpp"

namespace fringekit::detail {

template <class Cells, class Exec>
class SampleCube {
  using Real = typename Cells::Real;
  using Word = typename Cells::Word;
  static constexpr int word_size = Cells::word_size;
  static constexpr int threads = 256;
  static constexpr int channels_side_by_side = is_host<Exec> ? 16 : is_single<Real> ? 4 : 2;
  static constexpr int sources_per_thread = 64;
  using Policy = Kokkos::TeamPolicy<Exec, TeamBounds<threads, is_single<Real> ? 4 : 3>>;
  using Values = Real[2 * word_size];

 public:
  static void launch(const Exec& exec, const Cells& cells, const BeamCubeAxes& axes, const double* plane_hz,
                     const Array<const double**, Exec>& source_lm, const BeamPointing<Exec>& pointing,
                     Complex<Real>* samples) {
    const SampleCube kernel(cells, axes, plane_hz, source_lm, pointing, samples);
    Kokkos::parallel_for("fringekit::BeamInterpolator::sample",
                         Policy(exec, kernel.grid_.size(), is_host<Exec> ? 1 : threads), kernel);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const typename Policy::member_type& team) const {
    const Index3 at = grid_.block(team.league_rank());
    const Index first_source = at.z * block_.z;
    const auto sources = static_cast<int>(math::min(block_.z, sources_ - first_source));
    if constexpr (is_host<Exec>) {
      // Here the team's aims take turns at each source, for the same reuse of cells.
      Aim own[threads];
      int count = 0;
      for (Index aim = at.y * block_.y; aim < math::min((at.y + 1) * block_.y, aims_); ++aim) {
        for (Index channel = at.x * block_.x; channel < math::min((at.x + 1) * block_.x, channels_); ++channel) {
          own[count++] = aim_at(aim, channel, first_source);
        }
      }
      for (int source = 0; source < sources; ++source) {
        for (int k = 0; k < count; ++k) {
          if (!sample<false>(own[k], source)) sample<true>(own[k], source);
        }
      }
    } else {
      const int thread = team.team_rank(), width = static_cast<int>(block_.x), height = static_cast<int>(block_.y);
      const Index channel = at.x * width + thread % width, aim = at.y * height + thread / width % height;
      if (aim >= aims_ || channel >= channels_) return;
      const Aim own = aim_at(aim, channel, first_source);
      const int step = threads / (width * height);
      FRINGEKIT_NO_UNROLL
      for (int source = thread / (width * height); source < sources; source += step) {
        if (!sample<false>(own, source)) sample<true>(own, source);
      }
    }
  }

 private:
  /// A position on one axis of the cube, in cells, as a function of a source's l and m.
  struct Projection {
    double per_l;
    double per_m;
    double origin;
  };

  /// What one time, antenna and channel applies to a team's sources.
  struct Aim {
    Projection axes[2];
    const Word* lower_plane;
    const double* source_lm;
    Complex<Real>* samples;
    Real plane_weights[2];
  };

  struct Place {
    int lower;
    Real upper_weight;
  };

  SampleCube(const Cells& cells, const BeamCubeAxes& axes, const double* plane_hz,
             const Array<const double**, Exec>& source_lm, const BeamPointing<Exec>& pointing, Complex<Real>* samples)
      : cells_(cells),
        first_{axes.l_first, axes.m_first},
        extent_{axes.l_last - axes.l_first, axes.m_last - axes.m_first},
        plane_hz_(plane_hz),
        source_lm_(source_lm.data()),
        frequency_hz_(pointing.frequency_hz.data()),
        parallactic_angle_rad_(pointing.parallactic_angle_rad.data()),
        pointing_error_(pointing.pointing_error.size() > 0 ? pointing.pointing_error.data() : nullptr),
        antenna_scaling_(pointing.antenna_scaling.size() > 0 ? pointing.antenna_scaling.data() : nullptr),
        samples_(samples),
        sources_(static_cast<Index>(source_lm.extent(0))),
        antennas_(static_cast<Index>(pointing.parallactic_angle_rad.extent(1))),
        channels_(static_cast<Index>(pointing.frequency_hz.size())),
        aims_(static_cast<Index>(pointing.parallactic_angle_rad.size())),
        samples_per_source_(aims_ * channels_ * axes.correlations),
        source_stride_(static_cast<int>(source_lm.extent(1))),
        wide_stores_(reinterpret_cast<std::uintptr_t>(samples) % 16 == 0) {
    // Threads that too few channels or aims leave over go to the other, and then to sources.
    const auto widen = [this](Index& side, Index wanted) {
      while (side < wanted && block_.x * block_.y < threads) side *= 2;
    };
    widen(block_.x, math::min<Index>(channels_, channels_side_by_side));
    widen(block_.y, aims_);
    widen(block_.x, channels_);
    block_.z = sources_per_thread * threads / (block_.x * block_.y);
    grid_ = launch_grid({channels_, aims_, sources_}, block_);
  }

  KOKKOS_FORCEINLINE_FUNCTION Aim aim_at(Index aim, Index channel, Index first_source) const {
    const Index offset = aim * channels_ + channel;
    const PlaneBracket plane = bracket_frequency(plane_hz_, cells_.planes, frequency_hz_[channel]);
    Aim result{{},
               cells_.words + plane.lower * cells_.plane_stride,
               source_lm_ + first_source * source_stride_,
               samples_ + first_source * samples_per_source_ + offset * cells_.groups * word_size,
               {static_cast<Real>(plane.lower_weight), static_cast<Real>(1 - plane.lower_weight)}};
    const auto [sine, cosine] = math::sincos(parallactic_angle_rad_[aim]);
    const double l_error = pointing_error_ != nullptr ? pointing_error_[2 * offset] : 0;
    const double m_error = pointing_error_ != nullptr ? pointing_error_[2 * offset + 1] : 0;
    const double* const scaling = antenna_scaling_;
    FRINGEKIT_UNROLL
    for (int k = 0; k < 2; ++k) {
      const double scale = scaling != nullptr ? scaling[2 * (aim % antennas_ * channels_ + channel) + k] : 1;
      const double per_l = scale * (k == 0 ? cosine : sine), per_m = scale * (k == 0 ? -sine : cosine);
      const double steps = (k == 0 ? cells_.l_samples : cells_.m_samples) - 1;
      const double zoom = plane.coordinate_scale * steps / extent_[k];
      result.axes[k] = {zoom * per_l, zoom * per_m,
                        steps * (per_l * l_error + per_m * m_error - first_[k]) / extent_[k]};
    }
    return result;
  }

  /// A coordinate that is NaN reads cell 0 with a weight of NaN.
  KOKKOS_FORCEINLINE_FUNCTION static Place locate(const Projection& axis, int samples_on_axis, const double* lm) {
    const double unbounded = axis.per_l * lm[0] + (axis.per_m * lm[1] + axis.origin);
    const double position = math::min(math::max(unbounded, 0.0), samples_on_axis - 1.0);
    const int lower = math::min(static_cast<int>(position > 0 ? position : 0), samples_on_axis - 2);
    return {lower, static_cast<Real>(position - lower)};
  }

  /// The quick form squares the cube's values, and returns false if that left the precision's range.
  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION bool sample(const Aim& aim, int source) const {
    const Place x = locate(aim.axes[0], cells_.l_samples, aim.source_lm + source * source_stride_);
    const Place y = locate(aim.axes[1], cells_.m_samples, aim.source_lm + source * source_stride_);
    const Word* first = aim.lower_plane + (x.lower * cells_.row_length + y.lower) * cells_.cell_stride();
    Complex<Real>* target = aim.samples + source * samples_per_source_;
    bool in_range = true;
    FRINGEKIT_NO_UNROLL
    for (Index group = 0; group < cells_.groups; ++group) {
      Word sums[3] = {};
      const auto add_corner = [&](int corner) FRINGEKIT_INLINED {
        const bool next_l = (corner & 4) != 0, next_plane = (corner & 2) != 0, next_m = (corner & 1) != 0;
        add_cell<Careful>(sums,
                          first + (next_l ? cells_.row_stride : 0) + (next_plane ? cells_.plane_stride : 0) +
                              (next_m ? cells_.cell_stride() : 0),
                          (next_l ? x.upper_weight : 1 - x.upper_weight) *
                              (next_plane ? aim.plane_weights[1] : aim.plane_weights[0]) *
                              (next_m ? y.upper_weight : 1 - y.upper_weight));
      };
      if constexpr (Careful) {
        FRINGEKIT_NO_UNROLL
        for (int corner = 0; corner < 8; ++corner) add_corner(corner);
      } else {
        repeat(std::make_integer_sequence<int, 8>{}, add_corner);
      }
      Values values;
      in_range &= combine<Careful>(values, sums[0], sums[1], sums[2]);
      store(target, values);
      first += Cells::kinds * cells_.kind_stride();
      target += word_size;
    }
    return in_range;
  }

  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION void add_cell(Word (&sums)[3], const Word* cell, Real weight) const {
    if constexpr (Cells::kinds == 3) {
      for (int kind = 0; kind < 3; ++kind) {
        FRINGEKIT_SIMD
        for (int k = 0; k < word_size; ++k) sums[kind].at[k] += weight * cell[kind].at[k];
      }
    } else {
      constexpr Real above_zero = is_single<Real> ? 1e-37 : 1e-300;
      const Word reals = load_constant(cell), imags = load_constant(cell + cells_.kind_stride());
      for (int k = 0; k < word_size; ++k) {
        const Real real = reals.at[k], imag = imags.at[k];
        sums[0].at[k] += weight * real;
        sums[1].at[k] += weight * imag;
        sums[2].at[k] +=
            weight * (Careful ? Kokkos::hypot(real, imag) : quick_sqrt(real * real + (imag * imag + above_zero)));
      }
    }
  }

  /// Gives the modulus the phase of the complex sum.
  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION static bool combine(Values& values, const Word& real, const Word& imag,
                                                  const Word& modulus) {
    constexpr Real least = is_single<Real> ? 1e-22 : 1e-260;
    Real faults[word_size];
    FRINGEKIT_SIMD
    for (int k = 0; k < word_size; ++k) {
      const Real x = real.at[k], y = imag.at[k], square = x * x + y * y;
      if constexpr (Careful) {
        const Real length = x == 0 && y == 0 ? 1 : Kokkos::hypot(x, y);
        values[2 * k] = modulus.at[k] * (x / length);
        values[2 * k + 1] = modulus.at[k] * (y / length);
      } else {
        const Real scale = modulus.at[k] * quick_rsqrt(math::max(square, least));
        values[2 * k] = scale * x;
        values[2 * k + 1] = scale * y;
      }
      faults[k] = square + modulus.at[k] < 1 / least ? (square > least ? 0 : math::abs(x) + math::abs(y)) : 1;
    }
    for (int k = 1; k < word_size; ++k) faults[0] += faults[k];
    return faults[0] == 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Complex<Real>* target, const Values& values) const {
    if constexpr (!is_host<Exec> && sizeof(Word) == 16) {
      if (wide_stores_) {
        Word halves[2];
        for (int k = 0; k < 2 * word_size; ++k) halves[k / word_size].at[k % word_size] = values[k];
        reinterpret_cast<Word*>(target)[0] = halves[0];
        reinterpret_cast<Word*>(target)[1] = halves[1];
        return;
      }
    }
    for (int k = 0; k < word_size; ++k) target[k] = Complex<Real>(values[2 * k], values[2 * k + 1]);
  }

  Cells cells_;
  double first_[2];
  double extent_[2];
  const double* plane_hz_;
  const double* source_lm_;
  const double* frequency_hz_;
  const double* parallactic_angle_rad_;
  const double* pointing_error_;  // Null if there is none, as is the scaling.
  const double* antenna_scaling_;
  Complex<Real>* samples_;
  Index sources_;
  Index antennas_;
  Index channels_;
  Index aims_;  // Times x antennas.
  Index samples_per_source_;
  int source_stride_;
  bool wide_stores_;
  Index3 block_;  // A team's channels, aims and sources.
  LaunchGrid grid_;
};

}  // namespace fringekit::detail
