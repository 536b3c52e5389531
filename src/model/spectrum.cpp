#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/model/sky.hpp"

namespace fringekit {
namespace {

using Samples = std::vector<FluxSample>;

[[noreturn]] void refuse(const Source& source, std::string_view problem) {
  throw InputError(fmt::format("source '{}' {}", source.name, problem));
}

bool is_formula(SpectrumKind kind) { return kind == SpectrumKind::ordinary || kind == SpectrumKind::logarithmic; }

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

void check_spectrum(const Source& source) {
  if (!std::isfinite(source.rotation_measure_rad_per_m2) || !std::isfinite(source.reference_wavelength_m.value_or(0))) {
    refuse(source, "needs a finite rotation measure and reference wavelength");
  }
  if (is_formula(source.spectrum)) {
    if (!source.samples.empty()) refuse(source, "has samples, which its kind of spectrum does not read");
    const bool turns = source.rotation_measure_rad_per_m2 != 0 && !source.reference_wavelength_m;
    if ((turns || !source.spectral_terms.empty()) && !is_positive(source.reference_frequency_hz)) {
      refuse(source, "needs a reference frequency above 0");
    }
    return;
  }
  if (!source.spectral_terms.empty()) refuse(source, "has spectral terms, which its kind of spectrum does not read");
  const std::size_t least = source.spectrum == SpectrumKind::power_laws ? 2 : 1;
  if (source.samples.size() < least) refuse(source, fmt::format("needs {} or more samples of its flux", least));
  double below_hz = 0;
  for (const FluxSample& sample : source.samples) {
    if (!is_positive(sample.frequency_hz - below_hz)) refuse(source, "needs samples at increasing frequencies above 0");
    below_hz = sample.frequency_hz;
    if (source.spectrum == SpectrumKind::lines && !is_positive(sample.line_sigma_hz)) {
      refuse(source, "needs line widths above 0");
    }
  }
}

/// `flux` with I changed to `i`, and the rest in proportion.
StokesFlux with_intensity(const StokesFlux& flux, double i) {
  const auto scaled = [&](double part) { return flux[0] == 0 || part == 0 ? 0 : part * (i / flux[0]); };
  return {i, scaled(flux[1]), scaled(flux[2]), scaled(flux[3])};
}

StokesFlux times(StokesFlux flux, double factor) {
  // A flux of 0 stays 0 where the factor overflows.
  for (double& part : flux) part = part == 0 ? 0 : part * factor;
  return flux;
}

StokesFlux from_formula(const Source& source, double frequency_hz) {
  if (source.spectral_terms.empty()) return source.stokes_jy;
  const bool ordinary = source.spectrum == SpectrumKind::ordinary;
  const double x = frequency_hz / source.reference_frequency_hz;
  const double variable = ordinary ? x - 1 : std::log10(x);
  double sum = 0;
  for (std::size_t k = source.spectral_terms.size(); k-- > 0;) sum = (sum + source.spectral_terms[k]) * variable;
  const auto [i, q, u, v] = source.stokes_jy;
  const StokesFlux scaled = !ordinary ? times(source.stokes_jy, std::pow(10.0, sum))
                            : i == 0  ? StokesFlux{sum, q, u, v}
                                      : with_intensity(source.stokes_jy, i + sum);
  if (source.flat_stokes == FlatStokes::quv) return {scaled[0], q, u, v};
  return {scaled[0], scaled[1], scaled[2], source.flat_stokes == FlatStokes::v ? v : scaled[3]};
}

/// The first of the two samples around a frequency, or of the two at the nearer end. There are two or more.
std::size_t interval_of(const Samples& samples, double frequency_hz) {
  const auto above = std::partition_point(samples.begin() + 1, samples.end() - 1, [&](const FluxSample& sample) {
    return sample.frequency_hz <= frequency_hz;
  });
  return above - samples.begin() - 1;
}

const FluxSample& nearest_to(const Samples& samples, double frequency_hz) {
  if (samples.size() == 1) return samples[0];
  const std::size_t k = interval_of(samples, frequency_hz);
  return samples[samples[k + 1].frequency_hz - frequency_hz < frequency_hz - samples[k].frequency_hz ? k + 1 : k];
}

StokesFlux from_lines(const Samples& lines, double frequency_hz) {
  double i = 0;
  for (const FluxSample& line : lines) {
    const double offset = (frequency_hz - line.frequency_hz) / line.line_sigma_hz;
    i += line.stokes_jy[0] * std::exp(-0.5 * offset * offset);
  }
  return with_intensity(nearest_to(lines, frequency_hz).stokes_jy, i);
}

StokesFlux from_power_laws(const Samples& samples, double frequency_hz) {
  // Q, U and V jump at a sample, so a frequency that was rounded must still find it.
  constexpr double same_hz = 1e-3;
  const FluxSample& nearest = nearest_to(samples, frequency_hz);
  if (std::abs(nearest.frequency_hz - frequency_hz) < same_hz) return nearest.stokes_jy;
  const std::size_t k = interval_of(samples, frequency_hz);
  const FluxSample& low = samples[k];
  const FluxSample& high = samples[k + 1];
  const double ratio = high.stokes_jy[0] / low.stokes_jy[0];
  if (is_positive(ratio)) {
    const double index = std::log(ratio) / std::log(high.frequency_hz / low.frequency_hz);
    const FluxSample& from = frequency_hz > high.frequency_hz ? high : low;
    return times(from.stokes_jy, std::pow(frequency_hz / from.frequency_hz, index));
  }
  const double along = (frequency_hz - low.frequency_hz) / (high.frequency_hz - low.frequency_hz);
  StokesFlux flux = low.stokes_jy;
  for (int p = 0; p < 4; ++p) flux[p] += along * (high.stokes_jy[p] - low.stokes_jy[p]);
  return flux;
}

/// The not-a-knot spline's derivative at each of four or more samples.
std::vector<StokesFlux> spline_slopes(const Samples& samples) {
  const std::size_t count = samples.size();
  const auto step = [&](std::size_t k) { return samples[k + 1].frequency_hz - samples[k].frequency_hz; };
  std::vector<StokesFlux> slopes(count);
  std::vector<double> upper(count);
  for (int p = 0; p < 4; ++p) {
    const auto chord = [&](std::size_t k) { return (samples[k + 1].stokes_jy[p] - samples[k].stokes_jy[p]) / step(k); };
    // One row of a tridiagonal system, with the row before it eliminated.
    const auto add_row = [&](std::size_t k, double before, double diagonal, double after, double right) {
      const double pivot = k == 0 ? diagonal : diagonal - before * upper[k - 1];
      upper[k] = after / pivot;
      slopes[k][p] = (k == 0 ? right : right - before * slopes[k - 1][p]) / pivot;
    };
    // The two intervals at an end share one cubic.
    const auto end_sum = [&](std::size_t outer, std::size_t inner) {
      const double a = step(outer);
      const double b = step(inner);
      return ((3 * a + 2 * b) * b * chord(outer) + a * a * chord(inner)) / (a + b);
    };
    add_row(0, 0, step(1), step(0) + step(1), end_sum(0, 1));
    for (std::size_t k = 1; k + 1 < count; ++k) {
      add_row(k, step(k), 2 * (step(k - 1) + step(k)), step(k - 1),
              3 * (step(k) * chord(k - 1) + step(k - 1) * chord(k)));
    }
    add_row(count - 1, step(count - 2) + step(count - 3), step(count - 3), 0, end_sum(count - 2, count - 3));
    for (std::size_t k = count - 1; k-- > 0;) slopes[k][p] -= upper[k] * slopes[k + 1][p];
  }
  return slopes;
}

struct Spline {
  Samples knots;
  std::vector<StokesFlux> slopes;  ///< Empty for straight lines.
};

Spline spline_of(const Source& source) {
  Spline spline{source.samples, {}};
  std::erase_if(spline.knots, [](const FluxSample& sample) { return std::isnan(sample.stokes_jy[0]); });
  if (spline.knots.empty()) refuse(source, "has no flux at any frequency");
  if (spline.knots.size() >= 4) spline.slopes = spline_slopes(spline.knots);
  return spline;
}

[[noreturn]] void refuse_frequency(const Source& source, double frequency_hz, const char* where) {
  refuse(source,
         fmt::format("has no flux at {:.10g} Hz; it is given only {} its {} frequencies from {:.10g} to {:.10g} Hz",
                     frequency_hz, where, source.samples.size(), source.samples.front().frequency_hz,
                     source.samples.back().frequency_hz));
}

StokesFlux from_spline(const Source& source, const Spline& spline, double frequency_hz) {
  // The margin of 1 Hz admits a channel that was meant to lie on an end.
  if (frequency_hz < source.samples.front().frequency_hz - 1 || frequency_hz > source.samples.back().frequency_hz + 1) {
    refuse_frequency(source, frequency_hz, "within");
  }
  const auto& [knots, slopes] = spline;
  if (frequency_hz <= knots.front().frequency_hz) return knots.front().stokes_jy;
  if (frequency_hz >= knots.back().frequency_hz) return knots.back().stokes_jy;
  const std::size_t k = interval_of(knots, frequency_hz);
  const double step_hz = knots[k + 1].frequency_hz - knots[k].frequency_hz;
  const double t = (frequency_hz - knots[k].frequency_hz) / step_hz;
  StokesFlux flux = knots[k].stokes_jy;
  for (int p = 0; p < 4; ++p) {
    const double rise = knots[k + 1].stokes_jy[p] - flux[p];
    const double bow =
        slopes.empty() ? 0 : (1 - t) * (step_hz * slopes[k][p] - rise) + t * (rise - step_hz * slopes[k + 1][p]);
    flux[p] += t * (rise + (1 - t) * bow);
  }
  return flux;
}

StokesFlux from_channels(const Source& source, double frequency_hz) {
  const FluxSample& nearest = nearest_to(source.samples, frequency_hz);
  if (std::abs(nearest.frequency_hz - frequency_hz) > 1 + 1e-5 * frequency_hz) {
    refuse_frequency(source, frequency_hz, "at");
  }
  return nearest.stokes_jy;
}

StokesFlux unrotated(const Source& source, const Spline& spline, double frequency_hz) {
  switch (source.spectrum) {
    case SpectrumKind::nearest:
      return nearest_to(source.samples, frequency_hz).stokes_jy;
    case SpectrumKind::lines:
      return from_lines(source.samples, frequency_hz);
    case SpectrumKind::power_laws:
      return from_power_laws(source.samples, frequency_hz);
    case SpectrumKind::spline:
      return from_spline(source, spline, frequency_hz);
    case SpectrumKind::channels:
      return from_channels(source, frequency_hz);
    default:
      return from_formula(source, frequency_hz);
  }
}

StokesFlux rotated(const Source& source, const StokesFlux& flux, double frequency_hz) {
  if (source.rotation_measure_rad_per_m2 == 0) return flux;
  const double reference_hz =
      source.samples.empty() ? source.reference_frequency_hz : nearest_to(source.samples, frequency_hz).frequency_hz;
  const double from_m = source.reference_wavelength_m.value_or(light_speed_m_per_s / reference_hz);
  const double to_m = light_speed_m_per_s / frequency_hz;
  const double turn_rad = 2 * source.rotation_measure_rad_per_m2 * (to_m - from_m) * (to_m + from_m);
  const auto linear = std::complex(flux[1], flux[2]) * std::complex(std::cos(turn_rad), std::sin(turn_rad));
  return {flux[0], linear.real(), linear.imag(), flux[3]};
}

}  // namespace

bool has_plain_spectrum(const Source& source) {
  return is_formula(source.spectrum) && source.samples.empty() && source.rotation_measure_rad_per_m2 == 0 &&
         source.flat_stokes == FlatStokes::none;
}

void flux_at(const Source& source, std::span<const double> frequency_hz, std::span<StokesFlux> flux_jy) {
  if (frequency_hz.size() != flux_jy.size()) {
    throw ShapeError(fmt::format("flux_jy has {} elements; expected {}", flux_jy.size(), frequency_hz.size()));
  }
  check_spectrum(source);
  const Spline spline = source.spectrum == SpectrumKind::spline ? spline_of(source) : Spline{};
  for (std::size_t k = 0; k < frequency_hz.size(); ++k) {
    if (!is_positive(frequency_hz[k])) refuse(source, fmt::format("has no flux at {} Hz", frequency_hz[k]));
    flux_jy[k] = rotated(source, unrotated(source, spline, frequency_hz[k]), frequency_hz[k]);
  }
}

StokesFlux flux_at(const Source& source, double frequency_hz) {
  StokesFlux flux_jy{};
  flux_at(source, {&frequency_hz, 1}, {&flux_jy, 1});
  return flux_jy;
}

}  // namespace fringekit
