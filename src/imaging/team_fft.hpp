#pragma once

// An FFT that one team does in its scratch, so that whatever makes its input and uses its output needs no pass over
// device memory. It works in place, which leaves one end in digit-reversed order. That costs nothing where this end is
// a column of a grid, whose cells lie far apart in any order.

#include <vector>

#include "core/intrinsics.hpp"
#include "fringekit/core/constants.hpp"

namespace fringekit::detail {

/// A team transforms as many sequences side by side as fill 16 bytes.
template <class Real>
struct alignas(16) FftCell {
  static constexpr int lanes = 8 / sizeof(Real);
  Real at[lanes][2];
};

/// The butterflies of one pass join `radix` cells that are `stride` apart.
struct FftPass {
  int radix = 0;
  int stride = 0;
  int first_twiddle = 0;
};

/// The passes for one length, and their tables. The first and the last have a radix of 8.
template <class Real>
struct TeamFftTables {
  static constexpr int most_passes = 10;

  std::vector<FftPass> passes;
  std::vector<Complex<Real>> twiddles;  ///< (pass, 3, stride): each butterfly's root to the powers 1, 2 and 4.
  std::vector<int> first_indices;       ///< The index in the sequence of each first butterfly's first cell.

  /// `length` is a multiple of 64 up to 2^16, with no prime factor above 7.
  explicit TeamFftTables(int length) {
    int stride = 1;
    const auto add_pass = [&](int radix) {
      passes.push_back({radix, stride, static_cast<int>(twiddles.size())});
      for (const int power : {1, 2, 4}) {
        for (int k = 0; k < stride; ++k) {
          const double angle = 2 * pi * (k * power % (stride * radix)) / (stride * radix);
          twiddles.emplace_back(static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle)));
        }
      }
      stride *= radix;
    };
    for (const int radix : {8, 4, 2, 3, 5, 7}) {
      while (length / 8 / stride % radix == 0) add_pass(radix);
    }
    add_pass(8);
    for (int position = 0; position < length; position += 8) {
      int index = 0;
      for (const FftPass& pass : passes) index = index * pass.radix + position / pass.stride % pass.radix;
      first_indices.push_back(index);
    }
  }

  /// The most that the two tables take.
  static Index bytes(int length) { return length * Index{sizeof(Complex<Real>) + sizeof(int)}; }
};

/// exp(2 pi i k / Radix), worked out by the compiler.
template <int Radix>
struct RootsOfUnity {
  double parts[Radix][2] = {};

  KOKKOS_FUNCTION constexpr RootsOfUnity() {
    for (int k = 0; 2 * k <= Radix; ++k) {
      const double angle = 2 * pi * k / Radix;
      double cosine = 1, sinc = 1;
      for (int n = 40; n > 0; n -= 2) {
        cosine = 1 - cosine * angle * angle / (n * (n - 1));
        sinc = 1 - sinc * angle * angle / (n * (n + 1));
      }
      parts[k][0] = parts[(Radix - k) % Radix][0] = cosine;
      parts[(Radix - k) % Radix][1] = -angle * sinc;
      parts[k][1] = angle * sinc;
    }
  }
};

/// The unscaled transform with exp(+2 pi i ...) of a few numbers in registers.
template <int Radix, class Real>
KOKKOS_FORCEINLINE_FUNCTION void transform_in_registers(Complex<Real> (&x)[Radix]) {
  using Number = Complex<Real>;
  constexpr int half = Radix / 2;
  constexpr RootsOfUnity<Radix> roots;
  const auto times_i = [](const Number& z) { return Number(-z.imag(), z.real()); };
  if constexpr (Radix % 2 == 0) {
    Number even[half], odd[half];
    for (int k = 0; k < half; ++k) even[k] = x[2 * k], odd[k] = x[2 * k + 1];
    transform_in_registers(even);
    transform_in_registers(odd);
    FRINGEKIT_UNROLL
    for (int k = 0; k < half; ++k) {
      const Number root(static_cast<Real>(roots.parts[k][0]), static_cast<Real>(roots.parts[k][1]));
      const Number turned = k == 0 ? odd[k] : 4 * k == Radix ? times_i(odd[k]) : odd[k] * root;
      x[k] = even[k] + turned;
      x[k + half] = even[k] - turned;
    }
  } else if constexpr (Radix > 1) {
    Number sums[half], differences[half];
    const Number first = x[0];
    for (int k = 0; k < half; ++k) {
      sums[k] = x[k + 1] + x[Radix - 1 - k];
      differences[k] = x[k + 1] - x[Radix - 1 - k];
      x[0] += sums[k];
    }
    FRINGEKIT_UNROLL
    for (int n = 1; n <= half; ++n) {
      Number cosines = first, sines = differences[0] * static_cast<Real>(roots.parts[n][1]);
      FRINGEKIT_UNROLL
      for (int k = 0; k < half; ++k) {
        cosines += sums[k] * static_cast<Real>(roots.parts[n * (k + 1) % Radix][0]);
        if (k > 0) sines += differences[k] * static_cast<Real>(roots.parts[n * (k + 1) % Radix][1]);
      }
      x[n] = cosines + times_i(sines);
      x[Radix - n] = cosines - times_i(sines);
    }
  }
}

/// Unscaled transforms with exp(+2 pi i ...), by `Threads` threads with `length` cells of scratch. In both directions
/// `load(index)` gives a cell of the input, and `store(index, cell)` takes one of the output.
template <class Real, int Threads>
class TeamFft {
 public:
  using Cell = FftCell<Real>;

  /// The pointers are to the device's copies of the tables.
  TeamFft(const std::vector<FftPass>& passes, const Complex<Real>* twiddles, const int* first_indices)
      : twiddles_(twiddles),
        first_indices_(first_indices),
        last_(static_cast<int>(passes.size()) - 1),
        eighth_(passes.back().stride) {
    std::copy(passes.begin(), passes.end(), passes_);
  }

  /// Neighbouring threads store neighbouring indices, and load scattered ones.
  template <class Team, class Load, class Store>
  KOKKOS_FORCEINLINE_FUNCTION void gather(const Team& team, Cell* scratch, const Load& load, const Store& store) const {
    for (int butterfly = team.team_rank(); butterfly < eighth_; butterfly += Threads) {
      const int first = first_indices_[butterfly];
      join<8, Twiddling::none>(
          passes_[0], 0, [&](int k) { return load(first + k * eighth_); },
          [&](int k, const Cell& cell) { scratch[place(8 * butterfly + k)] = cell; });
    }
    for (int pass = 1; pass < last_; ++pass) middle_pass<Twiddling::before>(team, scratch, passes_[pass]);
    team.team_barrier();
    for (int butterfly = team.team_rank(); butterfly < eighth_; butterfly += Threads) {
      join<8, Twiddling::before>(
          passes_[last_], butterfly, [&](int k) { return scratch[place(butterfly + k * eighth_)]; },
          [&](int k, const Cell& cell) { store(butterfly + k * eighth_, cell); });
    }
  }

  /// The same steps backwards: neighbouring threads load neighbouring indices, and store scattered ones.
  template <class Team, class Load, class Store>
  KOKKOS_FORCEINLINE_FUNCTION void scatter(const Team& team, Cell* scratch, const Load& load,
                                           const Store& store) const {
    for (int butterfly = team.team_rank(); butterfly < eighth_; butterfly += Threads) {
      join<8, Twiddling::after>(
          passes_[last_], butterfly, [&](int k) { return load(butterfly + k * eighth_); },
          [&](int k, const Cell& cell) { scratch[place(butterfly + k * eighth_)] = cell; });
    }
    for (int pass = last_ - 1; pass > 0; --pass) middle_pass<Twiddling::after>(team, scratch, passes_[pass]);
    team.team_barrier();
    for (int butterfly = team.team_rank(); butterfly < eighth_; butterfly += Threads) {
      const int first = first_indices_[butterfly];
      join<8, Twiddling::none>(
          passes_[0], 0, [&](int k) { return scratch[place(8 * butterfly + k)]; },
          [&](int k, const Cell& cell) { store(first + k * eighth_, cell); });
    }
  }

 private:
  enum class Twiddling { none, before, after };

  /// Puts in different banks both eight neighbouring cells and eight that are eight apart.
  KOKKOS_FORCEINLINE_FUNCTION static int place(int position) { return position ^ (position >> 3 & 7); }

  /// One butterfly, which is the `nth` within its stride.
  template <int Radix, Twiddling When, class Get, class Put>
  KOKKOS_FORCEINLINE_FUNCTION void join(const FftPass& pass, int nth, const Get& get, const Put& put) const {
    Complex<Real> values[Cell::lanes][Radix];
    FRINGEKIT_UNROLL
    for (int k = 0; k < Radix; ++k) {
      const Cell cell = get(k);
      for (int lane = 0; lane < Cell::lanes; ++lane)
        values[lane][k] = Complex<Real>(cell.at[lane][0], cell.at[lane][1]);
    }
    if (When == Twiddling::before) twiddle(values, pass, nth);
    FRINGEKIT_UNROLL
    for (int lane = 0; lane < Cell::lanes; ++lane) transform_in_registers(values[lane]);
    if (When == Twiddling::after) twiddle(values, pass, nth);
    FRINGEKIT_UNROLL
    for (int k = 0; k < Radix; ++k) {
      Cell cell;
      for (int lane = 0; lane < Cell::lanes; ++lane) {
        cell.at[lane][0] = values[lane][k].real();
        cell.at[lane][1] = values[lane][k].imag();
      }
      put(k, cell);
    }
  }

  /// The powers that the table lacks are products of those that it has.
  template <int Radix>
  KOKKOS_FORCEINLINE_FUNCTION void twiddle(Complex<Real> (&values)[Cell::lanes][Radix], const FftPass& pass,
                                           int nth) const {
    Complex<Real> powers[Radix];
    FRINGEKIT_UNROLL
    for (int k = 1; k < Radix; ++k) {
      const int top = k < 2 ? 1 : k < 4 ? 2 : 4;
      powers[k] = k == top ? load_constant(twiddles_ + (pass.first_twiddle + top / 2 * pass.stride + nth))
                           : powers[top] * powers[k - top];
      for (int lane = 0; lane < Cell::lanes; ++lane) values[lane][k] *= powers[k];
    }
  }

  template <Twiddling When, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void middle_pass(const Team& team, Cell* scratch, const FftPass& pass) const {
    team.team_barrier();
    middle_pass_of<8, When>(team.team_rank(), scratch, pass);
  }

  /// Finds the pass's radix among `Radix` and those below it.
  template <int Radix, Twiddling When>
  KOKKOS_FORCEINLINE_FUNCTION void middle_pass_of(unsigned thread, Cell* scratch, const FftPass& pass) const {
    if constexpr (Radix > 2) {
      if (pass.radix != Radix) return middle_pass_of < Radix == 7 ? 5 : Radix - 1, When > (thread, scratch, pass);
    }
    for (unsigned butterfly = thread; butterfly * Radix < 8U * eighth_; butterfly += Threads) {
      const auto nth = static_cast<int>(butterfly % pass.stride);
      const int first = (static_cast<int>(butterfly) - nth) * Radix + nth;
      join<Radix, When>(
          pass, nth, [&](int k) { return scratch[place(first + k * pass.stride)]; },
          [&](int k, const Cell& cell) { scratch[place(first + k * pass.stride)] = cell; });
    }
  }

  FftPass passes_[TeamFftTables<Real>::most_passes];
  const Complex<Real>* twiddles_;
  const int* first_indices_;
  int last_;
  int eighth_;  // Of the length.
};

}  // namespace fringekit::detail
