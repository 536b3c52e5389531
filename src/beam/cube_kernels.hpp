#pragma once

// A sample reads eight cells and writes one, so the first-level cache sets the pace. A thread keeps one time, antenna
// and channel and walks through sources. Its neighbours are other antennas, which land on the same few cells.

#include "core/backends.hpp"
#include "core/intrinsics.hpp"
#include "fringekit/beam/cube.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/core/math.hpp"

#ifndef BEAM
#define BEAM 8, 4, 32, 8, 32
#endif
#ifndef BEAMRES
#define BEAMRES 2
#endif

namespace fringekit::detail {

inline constexpr int beam_tuning[5] = {BEAM};

/// Keeps the index of a cell within its plane to 32 bits.
inline constexpr Index most_beam_samples = 32768;

/// On a GPU, rows of 3 modulo 8 words put the cells of a 3 x 3 neighbourhood in different banks.
template <class Exec>
Index cell_row_length(const BeamCubeAxes& axes) {
  return is_host<Exec> ? axes.m_samples : (axes.m_samples + 4) / 8 * 8 + 3;
}

template <class Exec>
Index cell_numbers(const BeamCubeAxes& axes) {
  return 3 * axes.l_samples * cell_row_length<Exec>(axes) * static_cast<Index>(axes.frequency_hz.size()) *
         axes.correlations;
}

/// The cube with its moduli, as words that each hold the real parts, imaginary parts or moduli of a few correlations.
/// A GPU has an (l, m) image of each kind of word, and a CPU all of a cell's words side by side.
template <class RealType, int Block, class Exec>
struct BeamCells {
  using Real = RealType;
  static constexpr int block = Block;
  static constexpr int word_size = is_host<Exec> ? Block : math::min<int>(Block, 16 / sizeof(Real));
  using Word = Packed<Real, word_size>;

  Word* words;
  Index planes;
  Index groups;  ///< Of `word_size` correlations.
  int l_samples;
  int m_samples;
  int row_length;

  BeamCells(Real* storage, const BeamCubeAxes& axes)
      : words(reinterpret_cast<Word*>(storage)),
        planes(static_cast<Index>(axes.frequency_hz.size())),
        groups(axes.correlations / word_size),
        l_samples(static_cast<int>(axes.l_samples)),
        m_samples(static_cast<int>(axes.m_samples)),
        row_length(static_cast<int>(cell_row_length<Exec>(axes))) {}

  KOKKOS_FORCEINLINE_FUNCTION Word& at(Index cell, Index plane, Index group, int kind) const {
    const Index layer = (plane * groups + group) * 3 + kind;
    return words[is_host<Exec> ? cell * (planes * groups * 3) + layer : layer * (l_samples * row_length) + cell];
  }
};

template <class Cells, class Exec>
struct PackCube {
  using Real = typename Cells::Real;
  static constexpr int side_by_side = is_host<Exec> ? 1 : 8;  // Cells that neighbouring threads write.

  Cells cells;
  const Complex<Real>* cube;

  static void launch(const Exec& exec, const Cells& cells, const Complex<Real>* cube) {
    const Index runs = ceil_div(Index{cells.l_samples} * cells.m_samples, side_by_side);
    Kokkos::parallel_for("fringekit::BeamInterpolator::pack",
                         Range<Exec>(exec, 0, runs * side_by_side * cells.planes * cells.groups),
                         PackCube{cells, cube});
  }

  KOKKOS_FUNCTION static Real modulus(Real real, Real imag) {
    if constexpr (std::is_same_v<Real, float>) {
      return static_cast<float>(math::sqrt(static_cast<double>(real) * real + static_cast<double>(imag) * imag));
    } else {
      const double square = real * real + imag * imag;
      return square > 1e-290 && square < 1e290 ? math::sqrt(square) : Kokkos::hypot(real, imag);
    }
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index layers = cells.planes * cells.groups;
    const Index run = item / side_by_side / layers;
    const Index layer = item / side_by_side - run * layers;
    const auto sample = static_cast<int>(run * side_by_side + item % side_by_side);
    if (sample >= cells.l_samples * cells.m_samples) return;
    typename Cells::Word parts[3];
    for (int k = 0; k < Cells::word_size; ++k) {
      const Complex<Real> value = cube[(sample * layers + layer) * Cells::word_size + k];
      parts[0].at[k] = value.real();
      parts[1].at[k] = value.imag();
      parts[2].at[k] = modulus(value.real(), value.imag());
    }
    const int cell = sample / cells.m_samples * cells.row_length + sample % cells.m_samples;
    for (int kind = 0; kind < 3; ++kind) cells.at(cell, 0, layer, kind) = parts[kind];
  }
};

template <class Cells, class Exec>
struct SampleCube {
  using Real = typename Cells::Real;
  using Word = typename Cells::Word;
  static constexpr int word_size = Cells::word_size;
  static constexpr int threads = 256;
  using Policy = Kokkos::TeamPolicy<Exec, Kokkos::LaunchBounds<threads, BEAMRES>>;

  /// One axis of the cube.
  struct Axis {
    double first;
    double cells_per_unit;
  };

  struct Place {
    int lower;
    Real upper_weight;
  };

  /// What one time, antenna and channel applies to every source.
  struct Aim {
    PlaneBracket plane;
    math::SinCos<double> rotation;
    double error[2];
    double scaling[2];
    Index offset;  // Among one source's samples.
  };

  Cells cells;
  Axis l_axis;
  Axis m_axis;
  const double* plane_hz;
  const double* source_lm;
  const double* frequency_hz;
  const double* parallactic_angle_rad;
  const double* pointing_error;  // Null if there is none, as is the scaling.
  const double* antenna_scaling;
  Complex<Real>* samples;
  Index source_stride;
  Index sources;
  Index antennas;
  Index channels;
  Index aims;    // Times x antennas.
  Index3 block;  // A team's channels, aims and sources.
  LaunchGrid grid;
  bool wide_stores;

  static void launch(const Exec& exec, const Cells& cells, const BeamCubeAxes& axes, const double* plane_hz,
                     const Array<const double**, Exec>& source_lm, const BeamPointing<Exec>& pointing,
                     Complex<Real>* samples) {
    const auto sources = static_cast<Index>(source_lm.extent(0));
    const auto channels = static_cast<Index>(pointing.frequency_hz.size());
    const auto aims = static_cast<Index>(pointing.parallactic_angle_rad.size());
    Index3 block{beam_tuning[3], beam_tuning[2], beam_tuning[4]};
    while (block.x > 1 && block.x / 2 >= channels) block = {block.x / 2, block.y * 2, block.z};
    const LaunchGrid grid = launch_grid({channels, aims, sources}, block);
    const SampleCube kernel{cells,
                            {axes.l_first, static_cast<double>(axes.l_samples - 1) / (axes.l_last - axes.l_first)},
                            {axes.m_first, static_cast<double>(axes.m_samples - 1) / (axes.m_last - axes.m_first)},
                            plane_hz,
                            source_lm.data(),
                            pointing.frequency_hz.data(),
                            pointing.parallactic_angle_rad.data(),
                            pointing.pointing_error.size() > 0 ? pointing.pointing_error.data() : nullptr,
                            pointing.antenna_scaling.size() > 0 ? pointing.antenna_scaling.data() : nullptr,
                            samples,
                            static_cast<Index>(source_lm.extent(1)),
                            sources,
                            static_cast<Index>(pointing.parallactic_angle_rad.extent(1)),
                            channels,
                            aims,
                            block,
                            grid,
                            reinterpret_cast<std::uintptr_t>(samples) % 16 == 0};
    Kokkos::parallel_for("fringekit::BeamInterpolator::sample", Policy(exec, grid.size(), is_host<Exec> ? 1 : threads),
                         kernel);
  }

  KOKKOS_FORCEINLINE_FUNCTION Aim aim_at(Index aim, Index channel) const {
    const Index offset = aim * channels + channel;
    Aim result{bracket_frequency(plane_hz, cells.planes, frequency_hz[channel]),
               math::sincos(parallactic_angle_rad[aim]),
               {0, 0},
               {1, 1},
               offset};
    for (int k = 0; k < 2; ++k) {
      if (pointing_error != nullptr) result.error[k] = pointing_error[2 * offset + k];
      if (antenna_scaling != nullptr)
        result.scaling[k] = antenna_scaling[2 * (aim % antennas * channels + channel) + k];
    }
    return result;
  }

  /// A coordinate that is NaN reads cell 0 with a weight of NaN.
  KOKKOS_FORCEINLINE_FUNCTION static Place locate(const Axis& axis, int samples_on_axis, double coordinate) {
    const double position =
        math::min(math::max((coordinate - axis.first) * axis.cells_per_unit, 0.0), samples_on_axis - 1.0);
    const int lower = math::min(static_cast<int>(position > 0 ? position : 0), samples_on_axis - 2);
    return {lower, static_cast<Real>(position - lower)};
  }

  KOKKOS_FORCEINLINE_FUNCTION void sample(const Aim& aim, Index source) const {
    const double l = aim.plane.coordinate_scale * source_lm[source * source_stride] + aim.error[0];
    const double m = aim.plane.coordinate_scale * source_lm[source * source_stride + 1] + aim.error[1];
    const Place x = locate(l_axis, cells.l_samples, aim.scaling[0] * (l * aim.rotation.cos - m * aim.rotation.sin));
    const Place y = locate(m_axis, cells.m_samples, aim.scaling[1] * (l * aim.rotation.sin + m * aim.rotation.cos));
    const int cell = x.lower * cells.row_length + y.lower;
    Real weights[8];
    FRINGEKIT_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      weights[corner] = ((corner & 4) != 0 ? x.upper_weight : 1 - x.upper_weight) *
                        ((corner & 2) != 0 ? y.upper_weight : 1 - y.upper_weight) *
                        static_cast<Real>((corner & 1) != 0 ? 1 - aim.plane.lower_weight : aim.plane.lower_weight);
    }

    Complex<Real>* const target = samples + (source * aims * channels + aim.offset) * (cells.groups * word_size);
    FRINGEKIT_NO_UNROLL
    for (Index group = 0; group < cells.groups; ++group) {
      Word sums[3] = {};
      FRINGEKIT_UNROLL
      for (int kind = 0; kind < 3; ++kind) {
        FRINGEKIT_UNROLL
        for (int corner = 0; corner < 8; ++corner) {
          const Word* const row =
              &cells.at(cell + corner / 4 * cells.row_length, aim.plane.lower + corner % 2, group, kind);
          const Word word =
              load_constant(row + (corner >> 1 & 1) * (is_host<Exec> ? cells.planes * cells.groups * 3 : 1));
          FRINGEKIT_SIMD
          for (int k = 0; k < word_size; ++k) sums[kind].at[k] += weights[corner] * word.at[k];
        }
      }
      store(target + group * word_size, sums[0], sums[1], sums[2]);
    }
  }

  /// Writes the modulus with the phase of the complex sum.
  KOKKOS_FORCEINLINE_FUNCTION void store(Complex<Real>* target, const Word& real, const Word& imag,
                                         const Word& modulus) const {
    constexpr Real least = std::is_same_v<Real, float> ? 1e-30 : 1e-290;
    Real values[2 * word_size];
    bool ordinary = true;
    for (int k = 0; k < word_size; ++k) {
      const Real square = real.at[k] * real.at[k] + imag.at[k] * imag.at[k];
      const Real scale = modulus.at[k] * math::rsqrt(square);
      ordinary &= square > least && square < 1 / least;
      values[2 * k] = scale * real.at[k];
      values[2 * k + 1] = scale * imag.at[k];
    }
    if (!ordinary) {
      FRINGEKIT_UNROLL
      for (int k = 0; k < word_size; ++k) {
        const Real length = Kokkos::hypot(real.at[k], imag.at[k]);
        values[2 * k] = length == 0 ? 0 : modulus.at[k] * (real.at[k] / length);
        values[2 * k + 1] = length == 0 ? 0 : modulus.at[k] * (imag.at[k] / length);
      }
    }
    if constexpr (!is_host<Exec> && sizeof(Word) == 16) {
      if (wide_stores) {
        Word halves[2];
        for (int k = 0; k < 2 * word_size; ++k) halves[k / word_size].at[k % word_size] = values[k];
        reinterpret_cast<Word*>(target)[0] = halves[0];
        reinterpret_cast<Word*>(target)[1] = halves[1];
        return;
      }
    }
    for (int k = 0; k < word_size; ++k) target[k] = Complex<Real>(values[2 * k], values[2 * k + 1]);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const typename Policy::member_type& team) const {
    const Index3 at = grid.block(team.league_rank());
    const Index first_source = at.z * block.z;
    const Index end_source = math::min(first_source + block.z, sources);
    if constexpr (is_host<Exec>) {
      // Here the team's aims take turns at each source, for the same reuse of cells.
      Aim own[threads];
      int count = 0;
      for (Index aim = at.y * block.y; aim < math::min((at.y + 1) * block.y, aims); ++aim) {
        for (Index channel = at.x * block.x; channel < math::min((at.x + 1) * block.x, channels); ++channel) {
          own[count++] = aim_at(aim, channel);
        }
      }
      for (Index source = first_source; source < end_source; ++source) {
        for (int k = 0; k < count; ++k) sample(own[k], source);
      }
    } else {
      const int thread = team.team_rank();
      constexpr int tuning[5] = {BEAM};
      constexpr int run = tuning[0];
      const int width = static_cast<int>(block.x);
      const Index aim = at.y * block.y + thread % run + thread / (run * width) * run;
      const Index channel = at.x * block.x + thread / run % width;
      if (aim >= aims || channel >= channels) return;
      const Aim own = aim_at(aim, channel);
      FRINGEKIT_NO_UNROLL
      for (Index source = first_source; source < end_source; ++source) sample(own, source);
    }
  }
};

}  // namespace fringekit::detail
