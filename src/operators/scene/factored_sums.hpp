#pragma once

// The sum over sources where each Jones term is a complex voltage, which changes with the channel, times a real matrix
// that does not. A baseline then multiplies its two matrices and the brightness once for a whole group of channels, and
// steps its smearing through them.

#include "core/backends.hpp"
#include "core/phasors.hpp"
#include "core/placed.hpp"

namespace fringekit::detail {

/// The terms of one source and a tile of antennas, in a group of channels.
template <class Real>
struct FactoredTerms {
  static constexpr int antennas = 16;
  /// A GPU's thread has registers for this many channels' sums.
  static constexpr int channels = is_single<Real> ? 16 : 8;
  /// A CPU's vectors hold one number for several antennas, and a GPU's thread loads several numbers of one.
  static constexpr int word_size = is_host<Kokkos::DefaultExecutionSpace> ? 1 : 16 / sizeof(Real);
  using Word = Packed<Real, word_size>;

  template <int Count>
  struct Numbers {
    Word words[Count / word_size][antennas];

    /// `start` is a multiple of the word's size.
    template <int Size>
    KOKKOS_FORCEINLINE_FUNCTION void get(int antenna, Real (&values)[Size], int start = 0) const {
      repeat(std::make_integer_sequence<int, Size / word_size>{}, [&](int nth) FRINGEKIT_INLINED {
        const Word word = words[start / word_size + nth][antenna];
        for (int k = 0; k < word_size; ++k) values[nth * word_size + k] = word.at[k];
      });
    }

    template <int Size>
    KOKKOS_FORCEINLINE_FUNCTION void set(int antenna, const Real (&values)[Size], int start = 0) {
      FRINGEKIT_UNROLL
      for (int first = 0; first < Size; first += word_size) {
        Word word;
        for (int k = 0; k < word_size; ++k) word.at[k] = values[first + k];
        words[(start + first) / word_size][antenna] = word;
      }
    }
  };

  /// For a baseline's first antenna. A source's brightness is a spectrum times a matrix, and both go in here.
  struct Left {
    /// Real and imaginary parts. Each is also multiplied by the band's first frequency over its own, which completes
    /// the time smearing's sinc.
    Numbers<2 * channels> voltages;
    Numbers<8> matrix;  ///< Complex, by rows.
  };

  struct Right {
    /// The real part, and the imaginary part over that. A product then takes one multiplication less.
    Numbers<2 * channels> voltages;
    Numbers<4> matrix;
  };

  Left left;
  Right right;

  KOKKOS_FUNCTION static constexpr Index tiles(Index count) { return (count + antennas - 1) / antennas; }

  /// Those on the diagonal and above it.
  KOKKOS_FUNCTION static constexpr Index tile_pairs(Index count) { return tiles(count) * (tiles(count) + 1) / 2; }
};

template <class Real>
struct FactoredSumJob {
  const FactoredTerms<Real>* terms;  ///< (group, tile, source), over the groups that hold `channels`.
  const double* antenna_uvw_m;       ///< (antenna, 3), in the polar frame.
  int antennas;

  const PlacedSource* sources;
  const double* gaussian_abc;  ///< (source, 3), or null for points.
  int source_count;
  bool has_stokes_v;

  ChannelGrid band;
  IndexRun channels;
  double smearing_width_per_m;  ///< The bandwidth over c.
  double turn_rad;              ///< Of the Earth while the rows are averaged.
  math::SinCos<double> declination;

  int partial_sums;     ///< Each takes a range of the sources.
  bool adds;            ///< To the sums that are there, rather than starting them.
  Complex<Real>* sums;  ///< (partial, channel, baselines and then antennas, element).
};

template <class Real>
void queue_factored_sums(const Kokkos::DefaultExecutionSpace& exec, const FactoredSumJob<Real>& job);

}  // namespace fringekit::detail
