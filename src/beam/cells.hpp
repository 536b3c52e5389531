#pragma once

// The cube as the interpolation reads it. Its correlations are in groups of `block`, which one thread takes at a time.

#include "core/backends.hpp"
#include "core/series.hpp"
#include "fringekit/beam/cube.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {

/// Keeps the index of a cell within its plane to 32 bits.
inline constexpr Index most_beam_samples = 32768;

/// A CPU has all of a cell's planes side by side. A group is three words: its real parts, imaginary parts and moduli.
/// Strides count words.
template <class RealType, int Block>
struct HostCells {
  using Real = RealType;
  using Word = Packed<Real, Block>;
  static constexpr int block = Block;
  static constexpr int kinds = 3;
  static constexpr int side_by_side = 1;

  Word* words;
  Index planes;
  Index groups;
  int l_samples;
  int m_samples;
  int row_length = m_samples;
  Index plane_stride = groups * kinds;
  Index cell_stride = planes * plane_stride;
  Index row_stride = row_length * cell_stride;

  Index word_count() const { return l_samples * row_stride; }

  KOKKOS_FUNCTION static Real modulus(double real, double imag) {
    const double square = real * real + imag * imag;
    return static_cast<Real>(square > 1e-290 && square < 1e290 ? math::sqrt(square) : Kokkos::hypot(real, imag));
  }

  KOKKOS_FUNCTION void set(int cell, Index plane, Index group, const Complex<Real>* values) const {
    Word parts[kinds];
    for (int k = 0; k < block; ++k) {
      parts[0].at[k] = values[k].real();
      parts[1].at[k] = values[k].imag();
      parts[2].at[k] = modulus(values[k].real(), values[k].imag());
    }
    Word* const first = words + cell * cell_stride + plane * plane_stride + group * kinds;
    for (int kind = 0; kind < kinds; ++kind) first[kind] = parts[kind];
  }
};

/// A GPU has an (l, m) image of each plane, and works moduli out faster than it could load them. A group is one word of
/// complex numbers. Rows and planes are padded, so that neighbouring cells lie in different banks of the cache.
template <class RealType, int Block>
struct DeviceCells {
  using Real = RealType;
  static constexpr int block = Block;
  using Word = Packed<Real, 2 * block>;
  static constexpr int side_by_side = 8;

  Word* words;
  Index planes;
  Index groups;
  int l_samples;
  int m_samples;
  int row_length = (m_samples + 1) / 4 * 4 + 2;
  int cell_stride = static_cast<int>(groups);
  Index plane_stride = (Index{l_samples} * row_length + 1) * cell_stride;

  Index word_count() const { return planes * plane_stride; }

  KOKKOS_FUNCTION void set(int cell, Index plane, Index group, const Complex<Real>* values) const {
    Word word;
    for (int k = 0; k < block; ++k) {
      word.at[2 * k] = values[k].real();
      word.at[2 * k + 1] = values[k].imag();
    }
    words[plane * plane_stride + Index{cell} * cell_stride + group] = word;
  }
};

/// Returns `body(cells)` for the cells in `storage`, with the largest block of 4, 2 and 1 that divides the
/// correlations.
template <class Exec, class Real, class Body>
auto with_cells(Real* storage, const BeamCubeAxes& axes, const Body& body) {
  const auto call = [&](auto largest) {
    constexpr int block = decltype(largest)::value;
    using Cells = std::conditional_t<is_host<Exec>, HostCells<Real, block>,
                                     DeviceCells<Real, math::min<int>(block, 8 / sizeof(Real))>>;
    return body(Cells{reinterpret_cast<typename Cells::Word*>(storage), std::ssize(axes.frequency_hz),
                      axes.correlations / Cells::block, static_cast<int>(axes.l_samples),
                      static_cast<int>(axes.m_samples)});
  };
  if (axes.correlations % 4 == 0) return call(std::integral_constant<int, 4>{});
  if (axes.correlations % 2 == 0) return call(std::integral_constant<int, 2>{});
  return call(std::integral_constant<int, 1>{});
}

template <class Real, class Exec>
Index cell_numbers(const BeamCubeAxes& axes) {
  return with_cells<Exec, Real>(
      nullptr, axes, [](const auto& cells) { return cells.word_count() * Index{sizeof(*cells.words) / sizeof(Real)}; });
}

/// Neighbouring items write the groups of `side_by_side` neighbouring cells of one plane.
template <class Cells, class Exec>
struct PackCube {
  using Real = typename Cells::Real;

  Cells cells;
  const Complex<Real>* cube;

  static void launch(const Exec& exec, const Cells& cells, const Complex<Real>* cube) {
    const Index runs = ceil_div(Index{cells.l_samples} * cells.m_samples, Cells::side_by_side);
    Kokkos::parallel_for("fringekit::BeamInterpolator::pack",
                         Range<Exec>(exec, 0, runs * Cells::side_by_side * cells.planes * cells.groups),
                         PackCube{cells, cube});
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index place = item / cells.groups, group = item - place * cells.groups;
    const Index run = place / Cells::side_by_side / cells.planes;
    const Index plane = place / Cells::side_by_side - run * cells.planes;
    const auto sample = static_cast<int>(run * Cells::side_by_side + place % Cells::side_by_side);
    if (sample >= cells.l_samples * cells.m_samples) return;
    cells.set(sample / cells.m_samples * cells.row_length + sample % cells.m_samples, plane, group,
              cube + ((sample * cells.planes + plane) * cells.groups + group) * Cells::block);
  }
};

}  // namespace fringekit::detail
