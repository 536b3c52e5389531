#pragma once

// A sample reads eight cells and writes one, so the first-level cache sets the pace. A thread keeps one time, antenna
// and channel and walks through sources. Its neighbours are other antennas, which land on the same few cells.

#include "core/backends.hpp"
#include "core/series.hpp"
#include "fringekit/beam/cube.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/core/math.hpp"

#ifndef BEAM
#define BEAM 8, 4, 32, 8, 32
#endif
#ifndef KINDS
#define KINDS 2
#endif
#ifndef WORD
#define WORD 16
#endif
#ifndef BEAMRES
#define BEAMRES 3
#endif

namespace fringekit::detail {

inline int beam_tuning[5] = {BEAM};

/// Keeps the index of a cell within its plane to 32 bits.
inline constexpr Index most_beam_samples = 32768;

/// On a GPU, rows of 3 modulo 8 words put the cells of a 3 x 3 neighbourhood in different banks.
template <class Exec>
Index cell_row_length(const BeamCubeAxes& axes) {
  return is_host<Exec> ? axes.m_samples : (WORD == 16 ? (axes.m_samples + 4) / 8 * 8 + 3 : (axes.m_samples + 11) / 16 * 16 + 4);
}

/// A CPU stores moduli beside real and imaginary parts. A GPU works them out faster than it could load them.
template <class Exec>
inline constexpr int cell_kinds = is_host<Exec> ? 3 : KINDS;

template <class Exec>
Index cell_numbers(const BeamCubeAxes& axes) {
  return cell_kinds<Exec> * axes.l_samples * cell_row_length<Exec>(axes) * static_cast<Index>(axes.frequency_hz.size()) *
         axes.correlations;
}

/// The cube with its moduli, as words that each hold the real parts, imaginary parts or moduli of a few correlations.
/// A GPU has an (l, m) image of each kind of word, and a CPU all of a cell's words side by side.
template <class RealType, int Block, class Exec>
struct BeamCells {
  using Real = RealType;
  static constexpr int block = Block;
  static constexpr int word_size = is_host<Exec> ? Block : math::min<int>(Block, WORD / sizeof(Real));
  static constexpr int kinds = cell_kinds<Exec>;
  using Word = Packed<Real, word_size>;

  Word* words;
  Index planes;
  Index groups;  ///< Of `word_size` correlations.
  int l_samples;
  int m_samples;
  int row_length;
  Index l_stride = offset(row_length, 0, 0, 0);
  Index plane_stride = offset(0, 1, 0, 0);
  Index image_size = offset(0, 0, 0, 1);

  KOKKOS_FORCEINLINE_FUNCTION Index m_stride() const { return offset(1, 0, 0, 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index kind_stride() const { return is_host<Exec> ? 1 : image_size; }

  BeamCells(Real* storage, const BeamCubeAxes& axes)
      : words(reinterpret_cast<Word*>(storage)),
        planes(static_cast<Index>(axes.frequency_hz.size())),
        groups(axes.correlations / word_size),
        l_samples(static_cast<int>(axes.l_samples)),
        m_samples(static_cast<int>(axes.m_samples)),
        row_length(static_cast<int>(cell_row_length<Exec>(axes))) {}

  KOKKOS_FORCEINLINE_FUNCTION Index offset(Index cell, Index plane, Index group, int kind) const {
    const Index layer = (plane * groups + group) * kinds + kind;
    return is_host<Exec> ? cell * (planes * groups * kinds) + layer : layer * (l_samples * row_length) + cell;
  }

  KOKKOS_FORCEINLINE_FUNCTION Word& at(Index cell, Index plane, Index group, int kind) const {
    return words[offset(cell, plane, group, kind)];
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
    for (int kind = 0; kind < Cells::kinds; ++kind) cells.at(cell, 0, layer, kind) = parts[kind];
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
    const Word* cells;  // Of the lower plane.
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
  int run = beam_tuning[0];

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
               offset, nullptr};
    result.cells = &cells.at(0, result.plane.lower, 0, 0);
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
      const Word* const first = aim.cells + cell * cells.m_stride() + group * Cells::kinds * cells.kind_stride();
      Real values[2 * word_size];
      if (!interpolate<false>(values, first, weights)) interpolate<true>(values, first, weights);
      store(target + group * word_size, values);
    }
  }

  /// Gives the modulus the phase of the complex sum. The quick form squares numbers, and fails if that leaves the range.
  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION bool interpolate(Real (&values)[2 * word_size], const Word* first, const Real (&weights)[8]) const {
    Word real{}, imag{}, modulus{};
    FRINGEKIT_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const Word* const words = first + corner / 4 * cells.l_stride + corner % 2 * cells.plane_stride + corner / 2 % 2 * cells.m_stride();
      const Index kind = cells.kind_stride();
      const Word a = load_constant(words), b = load_constant(words + kind), c = load_constant(words + (Cells::kinds - 1) * kind);
      FRINGEKIT_SIMD
      for (int k = 0; k < word_size; ++k) {
        real.at[k] += weights[corner] * a.at[k];
        imag.at[k] += weights[corner] * b.at[k];
        modulus.at[k] += weights[corner] * (Cells::kinds == 3 ? c.at[k] : length<Careful>(a.at[k], b.at[k]));
      }
    }
    constexpr Real least = is_single<Real> ? 1e-22 : 1e-260;
    bool ordinary = true;
    FRINGEKIT_UNROLL
    for (int k = 0; k < word_size; ++k) {
      const Real square = real.at[k] * real.at[k] + imag.at[k] * imag.at[k];
      const Real norm = Careful ? length<true>(real.at[k], imag.at[k]) : 1;
      const Real scale = modulus.at[k] * quick_rsqrt(math::max(square, least));
      const bool zero = math::abs(real.at[k]) + math::abs(imag.at[k]) == 0;
      ordinary &= (zero | (square > least)) & (square + modulus.at[k] < 1 / least);
      const auto part = [&](Real sum) { return Careful && !zero ? modulus.at[k] * (sum / norm) : Careful ? 0 : scale * sum; };
      values[2 * k] = part(real.at[k]);
      values[2 * k + 1] = part(imag.at[k]);
    }
    return ordinary;
  }

  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION static Real length(Real real, Real imag) {
    constexpr Real above_zero = is_single<Real> ? 1e-37 : 1e-300;
    return Careful ? Kokkos::hypot(real, imag) : quick_sqrt(real * real + (imag * imag + above_zero));
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Complex<Real>* target, const Real (&values)[2 * word_size]) const {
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
