#pragma once

// A CPU's sampling. A thread takes some aims and channels, which take turns at each source since they land on the same
// few cells.

#include "beam/cells.hpp"
#include "beam/cube_aims.hpp"

namespace fringekit::detail {

template <class Cells, class Exec>
class SampleCubeOnHost {
  using Real = typename Cells::Real;
  using Word = typename Cells::Word;
  using Policy = Kokkos::TeamPolicy<Exec>;
  static constexpr int block = Cells::block;
  static constexpr int turns = 256;
  static constexpr int channels_side_by_side = 16;
  static constexpr int least_sources = 64;

 public:
  static void launch(const char* label, const Exec& exec, const Cells& cells, const CubeAims& aims,
                     Complex<Real>* samples) {
    const SampleCubeOnHost kernel(cells, aims, samples);
    Kokkos::parallel_for(label, Policy(exec, kernel.grid_.size(), 1), kernel);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const typename Policy::member_type& team) const {
    const Index3 at = grid_.block(team.league_rank());
    Turn own[turns];
    int count = 0;
    for (Index aim = at.y * block_.y; aim < math::min((at.y + 1) * block_.y, aims_.count); ++aim) {
      for (Index channel = at.x * block_.x; channel < math::min((at.x + 1) * block_.x, aims_.channels); ++channel) {
        const CubeAim<Real> of_channel = aims_.at<Real>(aim, channel);
        own[count++] = {of_channel, cells_.words + of_channel.lower_plane * cells_.plane_stride,
                        samples_ + (aim * aims_.channels + channel) * cells_.groups * block};
      }
    }
    for (Index source = at.z * block_.z; source < math::min((at.z + 1) * block_.z, aims_.sources); ++source) {
      for (int k = 0; k < count; ++k) {
        if (!sample<false>(own[k], source)) sample<true>(own[k], source);
      }
    }
  }

 private:
  struct Turn {
    CubeAim<Real> aim;
    const Word* lower_plane;
    Complex<Real>* samples;  ///< Of the first source.
  };

  SampleCubeOnHost(const Cells& cells, const CubeAims& aims, Complex<Real>* samples)
      : cells_(cells),
        aims_(aims),
        samples_(samples),
        samples_per_source_(aims.count * aims.channels * cells.groups * block) {
    // Turns that too few channels or aims leave over go to the other, and then to sources.
    widen(block_.x, math::min<Index>(aims.channels, channels_side_by_side));
    widen(block_.y, math::min(aims.count, turns / block_.x));
    widen(block_.x, math::min(aims.channels, turns / block_.y));
    block_.z = Index{least_sources} * turns / (block_.x * block_.y);
    grid_ = launch_grid({aims.channels, aims.count, aims.sources}, block_);
  }

  /// Returns whether the result stands.
  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION bool sample(const Turn& turn, Index source) const {
    const double* const lm = aims_.source_lm + source * aims_.source_stride;
    const auto x = CubePlace<Real>::nearest(turn.aim.axes[0].position(lm[0], lm[1]), cells_.l_samples);
    const auto y = CubePlace<Real>::nearest(turn.aim.axes[1].position(lm[0], lm[1]), cells_.m_samples);
    const Word* first = turn.lower_plane + (x.lower * cells_.row_length + y.lower) * cells_.cell_stride;
    Complex<Real>* target = turn.samples + source * samples_per_source_;
    bool in_range = true;
    for (Index group = 0; group < cells_.groups; ++group) {
      Word sums[Cells::kinds] = {};
      repeat(std::make_integer_sequence<int, 8>{}, [&](int corner) FRINGEKIT_INLINED {
        const bool next_l = (corner & 4) != 0, next_plane = (corner & 2) != 0, next_m = (corner & 1) != 0;
        const Word* const cell = first + (next_l ? cells_.row_stride : 0) + (next_plane ? cells_.plane_stride : 0) +
                                 (next_m ? cells_.cell_stride : 0);
        const Real weight = (next_l ? x.upper_weight : 1 - x.upper_weight) * turn.aim.plane_weights[next_plane] *
                            (next_m ? y.upper_weight : 1 - y.upper_weight);
        for (int kind = 0; kind < Cells::kinds; ++kind) {
          FRINGEKIT_SIMD
          for (int k = 0; k < block; ++k) sums[kind].at[k] += weight * cell[kind].at[k];
        }
      });
      Real values[2 * block], faults[block];
      FRINGEKIT_SIMD
      for (int k = 0; k < block; ++k) {
        Real real = sums[0].at[k], imag = sums[1].at[k];
        faults[k] = take_modulus<Careful>(real, imag, sums[2].at[k]);
        values[2 * k] = real;
        values[2 * k + 1] = imag;
      }
      for (int k = 1; k < block; ++k) faults[0] += faults[k];
      in_range &= faults[0] == 0;
      for (int k = 0; k < block; ++k) target[k] = Complex<Real>(values[2 * k], values[2 * k + 1]);
      first += Cells::kinds;
      target += block;
    }
    return in_range;
  }

  Cells cells_;
  CubeAims aims_;
  Complex<Real>* samples_;
  Index samples_per_source_;
  Index3 block_;  // A thread's channels, aims and sources.
  LaunchGrid grid_;
};

}  // namespace fringekit::detail
