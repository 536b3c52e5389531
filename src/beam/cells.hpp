#pragma once

// The cube as the interpolation reads it, in words that each hold the real or imaginary parts of a few correlations.
// A GPU has an (l, m) image of each kind of word, so that threads on neighbouring cells read different banks, and works
// moduli out faster than it could load them. A CPU has all of a cell's words side by side, moduli included.

#include "core/backends.hpp"
#include "core/series.hpp"
#include "fringekit/beam/cube.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {

/// Keeps the index of a cell within its plane to 32 bits.
inline constexpr Index most_beam_samples = 32768;

template <class Exec>
inline constexpr int word_kinds = is_host<Exec> ? 3 : 2;

/// On a GPU, rows of 3 modulo 8 words put the cells of a 3 x 3 neighbourhood in different banks.
template <class Exec>
Index cell_row_length(const BeamCubeAxes& axes) {
  return is_host<Exec> ? axes.m_samples : (axes.m_samples + 4) / 8 * 8 + 3;
}

template <class Exec>
Index cell_numbers(const BeamCubeAxes& axes) {
  const auto planes = static_cast<Index>(axes.frequency_hz.size());
  return word_kinds<Exec> * axes.l_samples * cell_row_length<Exec>(axes) * planes * axes.correlations;
}

/// `Block` divides the number of correlations. Strides count words.
template <class RealType, int Block, class Exec>
struct BeamCells {
  using Real = RealType;
  static constexpr int kinds = word_kinds<Exec>;
  static constexpr int word_size = is_host<Exec> ? Block : math::min<int>(Block, 16 / sizeof(Real));
  using Word = Packed<Real, word_size>;

  Word* words;
  Index planes;
  Index groups;  ///< Of `word_size` correlations.
  int l_samples;
  int m_samples;
  int row_length;
  Index image_size = Index{l_samples} * row_length;
  Index plane_stride = groups * kinds * kind_stride();
  Index row_stride = row_length * cell_stride();

  BeamCells(Real* storage, const BeamCubeAxes& axes)
      : words(reinterpret_cast<Word*>(storage)),
        planes(static_cast<Index>(axes.frequency_hz.size())),
        groups(axes.correlations / word_size),
        l_samples(static_cast<int>(axes.l_samples)),
        m_samples(static_cast<int>(axes.m_samples)),
        row_length(static_cast<int>(cell_row_length<Exec>(axes))) {}

  KOKKOS_FORCEINLINE_FUNCTION Index kind_stride() const { return is_host<Exec> ? 1 : image_size; }
  KOKKOS_FORCEINLINE_FUNCTION Index cell_stride() const { return is_host<Exec> ? planes * plane_stride : 1; }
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

  KOKKOS_FUNCTION static Real modulus(double real, double imag) {
    const double square = real * real + imag * imag;
    return static_cast<Real>(square > 1e-290 && square < 1e290 ? math::sqrt(square) : Kokkos::hypot(real, imag));
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index layers = cells.planes * cells.groups;
    const Index run = item / side_by_side / layers;
    const Index layer = item / side_by_side - run * layers;
    const auto sample = static_cast<int>(run * side_by_side + item % side_by_side);
    if (sample >= cells.l_samples * cells.m_samples) return;
    typename Cells::Word parts[Cells::kinds];
    for (int k = 0; k < Cells::word_size; ++k) {
      const Complex<Real> value = cube[(sample * layers + layer) * Cells::word_size + k];
      parts[0].at[k] = value.real();
      parts[1].at[k] = value.imag();
      if constexpr (Cells::kinds == 3) parts[2].at[k] = modulus(value.real(), value.imag());
    }
    const int cell = sample / cells.m_samples * cells.row_length + sample % cells.m_samples;
    for (int kind = 0; kind < Cells::kinds; ++kind) {
      cells.words[cell * cells.cell_stride() + (layer * Cells::kinds + kind) * cells.kind_stride()] = parts[kind];
    }
  }
};

}  // namespace fringekit::detail
