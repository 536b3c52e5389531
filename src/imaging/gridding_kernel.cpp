#include "imaging/gridding_kernel.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <optional>

namespace fringekit::detail {
namespace {

/// The fit is as ill-conditioned as it is accurate.
using Column = std::vector<long double>;

long double dot(const Column& a, const Column& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L); }

/// For each target, the mix of `basis` that is nearest to it, by modified Gram-Schmidt.
std::vector<Column> least_squares(std::vector<Column> basis, const std::vector<Column>& targets) {
  const std::size_t size = basis.size();
  basis.insert(basis.end(), targets.begin(), targets.end());
  std::vector<Column> shares(basis.size(), Column(size));
  for (std::size_t k = 0; k < size; ++k) {
    const long double norm = dot(basis[k], basis[k]);
    for (std::size_t later = k + 1; later < basis.size(); ++later) {
      const long double share = shares[later][k] = dot(basis[k], basis[later]) / norm;
      for (std::size_t row = 0; row < basis[k].size(); ++row) basis[later][row] -= share * basis[k][row];
    }
  }
  std::vector<Column> mixes(shares.end() - std::ssize(targets), shares.end());
  for (Column& mix : mixes) {
    for (std::size_t k = size; k-- > 0;) {
      for (std::size_t earlier = 0; earlier < k; ++earlier) mix[earlier] -= shares[k][earlier] * mix[k];
    }
  }
  return mixes;
}

/// The coefficients, lowest power first, of the polynomial through the points.
Column interpolate(const Column& nodes, Column values) {
  const std::size_t size = nodes.size();
  for (std::size_t order = 1; order < size; ++order) {
    for (std::size_t k = size - 1; k >= order; --k) {
      values[k] = (values[k] - values[k - 1]) / (nodes[k] - nodes[k - order]);
    }
  }
  for (std::size_t order = size - 1; order-- > 0;) {
    for (std::size_t k = order; k + 1 < size; ++k) values[k] -= nodes[order] * values[k + 1];
  }
  return values;
}

KernelGain gain_for(int taps, double band) {
  const double width = std::sqrt(std::max((1 - band) * (1 - band) - 1.0 / (taps * taps), 0.25));
  return {pi * taps * width, 1 / width};
}

double tap_position(int tap, int taps) { return tap - (taps - 1) / 2.0; }

/// (tap, power).
std::vector<Column> fit_taps(int taps, int terms, double band, const KernelGain& gain) {
  std::vector<double> frequencies(taps + 4), gains;
  for (std::size_t k = 0; k < frequencies.size(); ++k) {
    frequencies[k] = band * std::cos(pi * (static_cast<double>(k) + 0.5) / (2.0 * (taps + 4)));
    gains.push_back(gain(frequencies[k]));
  }
  const auto wave = [&](double position, bool over_gain) {
    Column parts;
    for (std::size_t k = 0; k < frequencies.size(); ++k) {
      const auto value = std::polar(over_gain ? 1 / gains[k] : 1, 2 * pi * position * frequencies[k]);
      parts.insert(parts.end(), {value.real(), value.imag()});
    }
    return parts;
  };
  std::vector<Column> basis(taps), targets(terms);
  Column offsets(terms);
  for (int tap = 0; tap < taps; ++tap) basis[tap] = wave(tap_position(tap, taps), true);
  for (int k = 0; k < terms; ++k) {
    const double offset = std::cos(pi * (k + 0.5) / terms);
    offsets[k] = offset;
    targets[k] = wave(offset / 2, false);
  }
  const std::vector<Column> mixes = least_squares(basis, targets);

  std::vector<Column> polynomials(taps);
  for (int tap = 0; tap < taps; ++tap) {
    Column values(terms);
    for (int k = 0; k < terms; ++k) values[k] = (mixes[k][tap] + mixes[terms - 1 - k][taps - 1 - tap]) / 2;
    polynomials[tap] = interpolate(offsets, values);
  }
  return polynomials;
}

struct Quality {
  double error = 0;          ///< The worst over the band and the offsets.
  double amplification = 0;  ///< Of rounding errors on the grid, at the band's edge.
};

Quality measure(const std::vector<Column>& polynomials, double band, const KernelGain& gain) {
  constexpr int offsets = 9;  // From 0 to 1: the rest follow by symmetry.
  const auto taps = static_cast<int>(polynomials.size());
  std::vector<std::vector<double>> values(offsets);
  double power = 0;
  for (int k = 0; k < offsets; ++k) {
    for (const Column& polynomial : polynomials) {
      long double value = 0;
      for (auto term = polynomial.rbegin(); term != polynomial.rend(); ++term) {
        value = value * k / (offsets - 1) + *term;
      }
      values[k].push_back(static_cast<double>(value));
      power += values[k].back() * values[k].back() / offsets;
    }
  }

  Quality quality{0, std::sqrt(power) / gain(band)};
  const int steps = 3 * taps + 4;
  std::vector<std::complex<double>> waves(taps);
  for (int step = 0; step <= steps; ++step) {
    const double x = band * std::cos(pi * step / (2 * steps)), inverse_gain = 1 / gain(x);
    for (int tap = 0; tap < taps; ++tap) waves[tap] = std::polar(inverse_gain, 2 * pi * tap_position(tap, taps) * x);
    for (int k = 0; k < offsets; ++k) {
      const auto sum = std::inner_product(waves.begin(), waves.end(), values[k].begin(), std::complex<double>());
      const double error = std::sqrt(std::norm(sum - std::polar(1.0, pi * x * k / (offsets - 1))));
      if (!(error <= quality.error)) quality.error = error;
    }
  }
  return quality;
}

template <class Real>
std::optional<GriddingKernel<Real>> kernel_within(int taps, double band, const Quality& limit) {
  GriddingKernel<Real> kernel{taps, band, gain_for(taps, band)};
  const std::vector<Column> polynomials = fit_taps(taps, tap_terms<Real>, band, kernel.gain);
  const Quality quality = measure(polynomials, band, kernel.gain);
  if (!(quality.error <= limit.error && quality.amplification <= limit.amplification)) return std::nullopt;
  for (int tap = 0; tap < taps; ++tap) {
    for (int power = 0; power < tap_terms<Real>; ++power) {
      kernel.table.by_tap[tap].at[power] = kernel.table.by_power[power][tap] =
          static_cast<Real>(polynomials[tap][power]);
    }
  }
  return kernel;
}

/// Bisects between a band that is easy, such as that of fewer taps, and one that is too wide.
template <class Real>
std::optional<GriddingKernel<Real>> widest_kernel(int taps, double easy, double too_wide, const Quality& limit) {
  std::optional<GriddingKernel<Real>> widest;
  while (too_wide > easy * (easy < 0.1 ? 1.1 : 1.005)) {
    const double band = std::sqrt(easy * too_wide);
    const auto kernel = kernel_within<Real>(taps, band, limit);
    (kernel ? easy : too_wide) = band;
    if (kernel) widest = kernel;
  }
  return widest;
}

template <class Real>
std::vector<GriddingKernel<Real>> design_kernels(double tolerance) {
  // Each axis gets 0.28 of the tolerance. Rounding, some six half ulps of the grid's typical cell, is independent of
  // that, so it can have 0.4.
  const double rounding = 3 * std::numeric_limits<Real>::epsilon();
  const Quality limit{0.28 * tolerance, std::cbrt(0.4 * tolerance / rounding)};
  constexpr double widest_band = 0.44;
  std::vector<GriddingKernel<Real>> kernels;
  for (int taps = 1; taps <= max_taps<Real>; ++taps) {
    const double easy = kernels.empty() ? limit.error / 8 : kernels.back().band;
    const auto kernel = widest_kernel<Real>(taps, easy, widest_band, limit);
    if (!kernel) break;
    kernels.push_back(*kernel);
  }
  return kernels;
}

}  // namespace

template <class Real>
const std::vector<GriddingKernel<Real>>& gridding_kernels(double tolerance) {
  // Designing takes milliseconds, and callers ask again for each size of plan that they weigh.
  thread_local double designed_for = 0;
  thread_local std::vector<GriddingKernel<Real>> kernels;
  if (tolerance != designed_for) {
    kernels = design_kernels<Real>(tolerance);
    designed_for = tolerance;
  }
  return kernels;
}

template const std::vector<GriddingKernel<float>>& gridding_kernels(double);
template const std::vector<GriddingKernel<double>>& gridding_kernels(double);

}  // namespace fringekit::detail
