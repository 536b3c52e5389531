#pragma once

// How a GPU team shares a square tile of stations. Each thread has a block of baselines whose stations are a team's
// width apart, so on the diagonal all threads leave out the same ones.

#include "correlate/station_terms.hpp"

namespace fringekit::detail {

/// `ThreadsP` x `ThreadsQ` threads share `Tile` x `Tile` baselines and take `Chunk` sources at a time. `Resident` teams
/// must fit one multiprocessor.
template <int Tile, int ThreadsP, int ThreadsQ, int Chunk, int Resident, bool OnMatrixUnits = false>
struct TileShape {
  static constexpr int tile = Tile;
  static constexpr int threads_p = ThreadsP;
  static constexpr int threads_q = ThreadsQ;
  static constexpr int threads = ThreadsP * ThreadsQ;
  static constexpr int rows = Tile / ThreadsP;
  static constexpr int columns = Tile / ThreadsQ;
  static constexpr int chunk = Chunk;
  static constexpr int resident = Resident;

  /// Runs of 32 threads are 8 x 4, by rows where they hold a matrix unit's results. Otherwise they are in squares of
  /// 2 x 2, since a wide load from scratch takes half the time if neighbours share it.
  KOKKOS_FUNCTION static constexpr StationPair place(int thread) {
    const int row = OnMatrixUnits ? thread / 4 % 8 : thread / 8 % 4 * 2 + thread / 2 % 2;
    const int column = OnMatrixUnits ? thread % 4 : thread / 4 % 2 * 2 + thread % 2;
    return {thread / (8 * ThreadsQ) * 8 + row, thread / 32 % (ThreadsQ / 4) * 4 + column};
  }

  /// Whether any thread has a baseline there.
  KOKKOS_FUNCTION static constexpr bool has_baselines(int row, int column, bool diagonal, int used_columns) {
    return column < used_columns && (!diagonal || row * ThreadsP < (column + 1) * ThreadsQ);
  }

  /// A tile past the last whole one is cut short by quarters, each of which has code of its own.
  static constexpr int column_step = (columns + 3) / 4;

  KOKKOS_FUNCTION static constexpr int columns_for(int stations) {
    return (math::min(stations, Tile) + column_step * ThreadsQ - 1) / (column_step * ThreadsQ) * column_step;
  }
};

template <class Real, int Count>
struct Values {
  Real at[Count];
};

/// One side of a tile, laid out so that the widest load brings a thread several of its stations.
template <class Real, int Threads, int Count>
struct TileSide {
  static constexpr int word_size = math::min<int>(16 / sizeof(Real), Count);
  using Word = Packed<Real, word_size>;

  KOKKOS_FUNCTION static constexpr int station_at(int position) {
    const int nth = position / (Threads * word_size) * word_size + position % word_size;
    return nth * Threads + position / word_size % Threads;
  }

  KOKKOS_FUNCTION static constexpr int position_of(int station) {
    const int nth = station / Threads;
    return (nth / word_size * Threads + station % Threads) * word_size + nth % word_size;
  }

  KOKKOS_FORCEINLINE_FUNCTION static Values<Real, Count> load(const Real* line, int thread) {
    Values<Real, Count> values;
    FRINGEKIT_UNROLL
    for (int word = 0; word < Count / word_size; ++word) {
      const Word packed = reinterpret_cast<const Word*>(line)[word * Threads + thread];
      for (int k = 0; k < word_size; ++k) values.at[word * word_size + k] = packed.at[k];
    }
    return values;
  }
};

/// One source's station terms in scratch, from `FirstField` on. Each field has a line with the stations p, whose Jones
/// terms hold the brightness, and then q. The padding puts the sources that neighbours write in different banks.
template <class TermsType, class ShapeType, int FirstField = 0>
struct alignas(16) StagedSource {
  using Terms = TermsType;
  using Shape = ShapeType;
  using Real = typename Terms::Real;
  using Left = TileSide<Real, Shape::threads_p, Shape::rows>;
  using Right = TileSide<Real, Shape::threads_q, Shape::columns>;

  Real lines[Terms::size - FirstField][2 * Shape::tile];
  char padding[128 / Shape::chunk];
  static_assert(sizeof(lines) % 128 == 0);

  KOKKOS_FORCEINLINE_FUNCTION const Real* line(int field) const { return lines[field - FirstField]; }

  /// One station's terms, to be indexed by their fields.
  struct Station {
    StagedSource& staged;
    int position;

    KOKKOS_FORCEINLINE_FUNCTION Real& operator[](int field) const { return staged.lines[field - FirstField][position]; }
  };

  KOKKOS_FORCEINLINE_FUNCTION Station station(int position) { return {*this, position}; }

  KOKKOS_FORCEINLINE_FUNCTION void put(int position, const Real (&terms)[Terms::plain_size]) {
    for (int field = FirstField; field < Terms::plain_size; ++field) station(position)[field] = terms[field];
  }
};

/// One thread's baselines for one source, in the first `Columns` of its block.
template <class Staged, bool Diagonal, int Columns>
struct ThreadBlock {
  using Shape = typename Staged::Shape;
  static constexpr int rows = Shape::rows;
  static constexpr int columns = Columns;
  static constexpr int size = Shape::rows * Shape::columns;

  const Staged& staged;
  StationPair place;

  KOKKOS_FUNCTION static constexpr bool has(int k) {
    return Shape::has_baselines(k % rows, k / rows, Diagonal, Columns);
  }

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each(const Body& body) {
    FRINGEKIT_UNROLL
    for (int k = 0; k < size; ++k) {
      if (has(k)) body(k);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION auto left(int field) const { return Staged::Left::load(staged.line(field), place.p); }

  KOKKOS_FORCEINLINE_FUNCTION auto right(int field) const {
    return Staged::Right::load(staged.line(field) + Shape::tile, place.q);
  }

  KOKKOS_FORCEINLINE_FUNCTION auto differences(int field) const {
    return [p = left(field), q = right(field)](int k) { return p.at[k % rows] - q.at[k / rows]; };
  }
};

}  // namespace fringekit::detail
