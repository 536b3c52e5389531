#pragma once

// Two-dimensional transforms of real images that are padded with zeros. Two rows go through each complex transform, the
// rows of padding through none, and only half of the spectrum is kept.

#include "imaging/fft.hpp"
#include "imaging/pixel_loops.hpp"

namespace fringekit::detail {

/// Gives a square image's pixels to a transform.
template <class Real>
struct ReadImage {
  const Real* pixels;
  int side;

  KOKKOS_INLINE_FUNCTION Real operator()(int row, int column) const { return pixels[Index{row} * side + column]; }
};

template <class Real, class Exec>
class RealFft {
 public:
  /// The transforms are `length` on a side, and take `rows` rows at once. Both are even.
  RealFft(const Exec& exec, int length, int rows)
      : exec_(exec),
        length_(length),
        pairs_(allocate<Complex<Real>**>(exec, "fringekit::RealFft::pairs", rows / 2, length)),
        spectrum_(allocate<Complex<Real>**>(exec, "fringekit::RealFft::spectrum", length / 2 + 1, length)),
        pair_fft_(exec, pairs_, rows / 2),
        spectrum_fft_(exec, spectrum_, length / 2 + 1) {}

  static Index spectrum_cells(Index length) { return (length / 2 + 1) * length; }

  static Index bytes(Index length, Index rows) {
    return (rows / 2 * length + spectrum_cells(length)) * Index{sizeof(Complex<Real>)} +
           RowFft<Real, Exec>::scratch_bytes(rows / 2, length, rows / 2) +
           RowFft<Real, Exec>::scratch_bytes(length / 2 + 1, length, length / 2 + 1);
  }

  int length() const { return length_; }

  /// (frequency along a row, frequency down a column). `forward` sets it, and `inverse` overwrites it.
  const Grid<Real, Exec>& spectrum() const { return spectrum_; }

  /// Transforms the square of even `side` whose pixels are `read(row, column)`.
  template <class Read>
  void forward(int side, const Read& read) {
    Complex<Real>* const pairs = pairs_.data();
    Complex<Real>* const spectrum = spectrum_.data();
    const int length = length_, frequencies = spectrum_.extent_int(0);
    for (int first = 0; first < side; first += 2 * pairs_.extent_int(0)) {
      const int count = std::min(pairs_.extent_int(0), (side - first) / 2);
      for_each_pixel(
          "fringekit::RealFft::pack", exec_, count, length, KOKKOS_LAMBDA(int pair, int column) {
            const int row = first + 2 * pair;
            pairs[Index{pair} * length + column] =
                column < side ? Complex<Real>(read(row, column), read(row + 1, column)) : Complex<Real>(0, 0);
          });
      pair_fft_.transform(0, count, FftSign::minus);
      for_each_pixel_transposing(
          "fringekit::RealFft::separate", exec_, count, frequencies, KOKKOS_LAMBDA(int pair, int k) {
            const Complex<Real>* const row = pairs + Index{pair} * length;
            const Complex<Real> own = row[k], mirror = row[k == 0 ? 0 : length - k];
            Complex<Real>* const cells = spectrum + Index{k} * length + first + 2 * pair;
            cells[0] = Complex<Real>((own.real() + mirror.real()) / 2, (own.imag() - mirror.imag()) / 2);
            cells[1] = Complex<Real>((own.imag() + mirror.imag()) / 2, (mirror.real() - own.real()) / 2);
          });
    }
    for_each_pixel(
        "fringekit::RealFft::pad", exec_, frequencies, length - side,
        KOKKOS_LAMBDA(int k, int row) { spectrum[Index{k} * length + side + row] = Complex<Real>(0, 0); });
    spectrum_fft_.transform(0, frequencies, FftSign::minus);
  }

  /// Transforms back, and calls `write(row, column, value)` for the square of even `side` that starts at (`corner`,
  /// `corner`). The row and the column count from there.
  template <class Write>
  void inverse(int corner, int side, const Write& write) {
    Complex<Real>* const pairs = pairs_.data();
    const Complex<Real>* const spectrum = spectrum_.data();
    const int length = length_, frequencies = spectrum_.extent_int(0);
    const auto scale = static_cast<Real>(1.0 / length / length);
    spectrum_fft_.transform(0, frequencies, FftSign::plus);
    for (int first = 0; first < side; first += 2 * pairs_.extent_int(0)) {
      const int count = std::min(pairs_.extent_int(0), (side - first) / 2);
      for_each_pixel_transposing(
          "fringekit::RealFft::join", exec_, count, frequencies, KOKKOS_LAMBDA(int pair, int k) {
            const Complex<Real>* const cells = spectrum + Index{k} * length + corner + first + 2 * pair;
            const Complex<Real> even = cells[0], odd = cells[1];
            Complex<Real>* const row = pairs + Index{pair} * length;
            row[k] = Complex<Real>(even.real() - odd.imag(), even.imag() + odd.real());
            if (k == 0 || 2 * k == length) return;
            row[length - k] = Complex<Real>(even.real() + odd.imag(), odd.real() - even.imag());
          });
      pair_fft_.transform(0, count, FftSign::plus);
      for_each_pixel(
          "fringekit::RealFft::unpack", exec_, count, side, KOKKOS_LAMBDA(int pair, int column) {
            const Complex<Real> both = pairs[Index{pair} * length + corner + column];
            write(first + 2 * pair, column, scale * both.real());
            write(first + 2 * pair + 1, column, scale * both.imag());
          });
    }
  }

 private:
  Exec exec_;
  int length_;
  Grid<Real, Exec> pairs_;
  Grid<Real, Exec> spectrum_;
  RowFft<Real, Exec> pair_fft_;
  RowFft<Real, Exec> spectrum_fft_;
};

}  // namespace fringekit::detail
