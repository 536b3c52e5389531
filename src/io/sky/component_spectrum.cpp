// The spectra of a component list: those of WSClean and makesourcedb, and the further ones of OSKAR.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/sky/component_row.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Quantity;
using Numbers = std::vector<double>;

bool any_nonzero(const Numbers& values) {
  return std::any_of(values.begin(), values.end(), [](double value) { return value != 0; });
}

/// One value serves every entry.
double entry(const Numbers& values, std::size_t k) { return values.empty() ? 0 : values[values.size() == 1 ? 0 : k]; }

Numbers one_or_each(const ComponentRow& row, Quantity quantity, std::size_t entries) {
  Numbers values = row.list(quantity);
  if (values.size() > 1 && values.size() != entries) {
    row.fail(quantity,
             fmt::format("has {} values; expected one, or one for each of the {} of I", values.size(), entries));
  }
  return values;
}

/// One for each value of I; or none, if there is only one of those.
Numbers frequencies_of(const ComponentRow& row, std::size_t entries) {
  Numbers hz = row.list(reference_frequency);
  if (hz.empty()) {
    for (const std::size_t column : row.columns().find(i)) {
      const double named_hz = row.columns().all()[column].named_frequency_hz;
      if (named_hz > 0 && !row.text(column).empty()) hz.push_back(named_hz);
    }
  }
  const double step_hz = row.number(frequency_step);
  if (step_hz != 0 && hz.size() > 1) row.fail(frequency_step, "needs one reference frequency, not a list of them");
  while (step_hz != 0 && !hz.empty() && hz.size() < entries)
    hz.push_back(hz[0] + static_cast<double>(hz.size()) * step_hz);
  if (hz.size() != entries && (entries > 1 || !hz.empty())) {
    row.fail(i, fmt::format("has {} values for {} reference frequencies; expected one for each", entries, hz.size()));
  }
  for (const double value : hz) {
    if (value < 0 || !std::isfinite(value))
      row.fail(reference_frequency, fmt::format("{} Hz is not a frequency", value));
  }
  return hz;
}

/// I, Q, U and V at each of the row's frequencies.
class Fluxes {
 public:
  Fluxes(const ComponentRow& row, bool rotates) : stokes_{row.list(i)} {
    if (stokes_[0].empty()) row.fail_as_empty(i);
    stokes_[1] = one_or_each(row, q, size());
    stokes_[2] = one_or_each(row, u, size());
    stokes_[3] = one_or_each(row, v, size());
    fraction_ = one_or_each(row, polarised_fraction, size());
    angle_deg_ = one_or_each(row, polarisation_angle, size());
    const bool has_q_and_u = !stokes_[1].empty() && !stokes_[2].empty();
    from_fraction_ = !fraction_.empty() && !angle_deg_.empty() && (rotates || !has_q_and_u);
    if (!from_fraction_ && any_nonzero(fraction_) && !any_nonzero(stokes_[1]) && !any_nonzero(stokes_[2])) {
      row.note("a polarised fraction is ignored, because it has no angle or because Q and U are given");
    }
  }

  std::size_t size() const { return stokes_[0].size(); }
  bool from_fraction() const { return from_fraction_; }
  /// Such an entry cannot be held as a ratio to I.
  bool has_fraction_of_zero(std::size_t k) const {
    return from_fraction_ && stokes_[0][k] == 0 && entry(fraction_, k) != 0;
  }

  StokesFlux operator[](std::size_t k) const {
    StokesFlux flux{stokes_[0][k], entry(stokes_[1], k), entry(stokes_[2], k), entry(stokes_[3], k)};
    if (!from_fraction_) return flux;
    const double linear_jy = entry(fraction_, k) * flux[0];
    if (!std::isfinite(linear_jy)) throw BadText("the polarised flux is too large");
    const double angle_rad = entry(angle_deg_, k) * (2 * degree);
    return {flux[0], linear_jy * std::cos(angle_rad), linear_jy * std::sin(angle_rad), flux[3]};
  }

 private:
  std::array<Numbers, 4> stokes_;
  Numbers fraction_;
  Numbers angle_deg_;
  bool from_fraction_ = false;
};

void read_terms(const ComponentRow& row, Source& source) {
  Numbers terms = row.list(spectral_terms);
  if (terms.size() > max_spectral_terms) {
    row.fail(spectral_terms, fmt::format("has {} terms; the limit is {}", terms.size(), max_spectral_terms));
  }
  const bool is_logarithmic = row.value_or(logarithmic, parse_boolean, true);
  const double bend = row.number(curvature);
  if (bend != 0 && terms.size() > 1) row.fail(curvature, "goes with one spectral index, not a list of them");
  // A curvature makes the index a power's, whatever LogarithmicSI says.
  if (!row.text(curvature).empty() && terms.size() <= 1) return set_natural_log_terms(source, {entry(terms, 0), bend});
  source.spectrum = is_logarithmic ? SpectrumKind::logarithmic : SpectrumKind::ordinary;
  source.spectral_terms = std::move(terms);
}

void read_samples(const ComponentRow& row, const Fluxes& fluxes, const Numbers& hz, const Numbers& sigma_hz,
                  Source& source) {
  const bool lines = !sigma_hz.empty();
  if (any_nonzero(source.spectral_terms)) {
    row.fail(spectral_terms, lines ? "cannot go with a line width" : "cannot go with several values of I");
  }
  if (lines && hz.empty()) row.fail(line_width, "needs a ReferenceFrequency above 0");
  if (lines && *std::min_element(sigma_hz.begin(), sigma_hz.end()) <= 0) row.fail(line_width, "must be above 0");
  std::vector<FluxSample> samples(fluxes.size());
  for (std::size_t k = 0; k < samples.size(); ++k) samples[k] = {hz[k], fluxes[k], entry(sigma_hz, k)};
  source.spectral_terms = {};
  set_samples(source, lines ? SpectrumKind::lines : SpectrumKind::nearest, std::move(samples));
}

/// OSKAR takes a reference frequency of 0 for a flat spectrum. To WSClean and makesourcedb it is a fault.
void flatten(const ComponentRow& row, bool frequency_is_written, Source& source) {
  const bool has_terms = any_nonzero(source.spectral_terms);
  if (has_terms || source.rotation_measure_rad_per_m2 != 0) {
    const bool may_be_oskars = row.columns().is_oskar() || !row.columns().has(type);
    if (!frequency_is_written || !may_be_oskars) {
      row.fail(has_terms ? spectral_terms : rotation_measure, "needs a ReferenceFrequency above 0");
    }
    row.note("a spectral index or rotation measure is ignored because the reference frequency is 0");
  }
  source.spectral_terms.clear();
  source.rotation_measure_rad_per_m2 = 0;
}

}  // namespace

void read_spectrum(const ComponentRow& row, Source& source) {
  source.rotation_measure_rad_per_m2 = row.number(rotation_measure);
  const bool rotates = source.rotation_measure_rad_per_m2 != 0;
  const Fluxes fluxes(row, rotates);
  const Numbers hz = frequencies_of(row, fluxes.size());
  read_terms(row, source);

  const double wavelength_m = row.number(reference_wavelength);
  if (wavelength_m < 0) row.fail(reference_wavelength, "is negative");
  if (rotates && !row.text(reference_wavelength).empty()) source.reference_wavelength_m = wavelength_m;
  // A polarisation angle is the one at a wavelength of 0.
  if (rotates && fluxes.from_fraction()) source.reference_wavelength_m = 0;

  Numbers sigma_hz = one_or_each(row, line_width, fluxes.size());
  if (!any_nonzero(sigma_hz)) sigma_hz.clear();
  const bool ordinary = source.spectrum == SpectrumKind::ordinary && any_nonzero(source.spectral_terms);
  for (std::size_t k = 0; rotates && (ordinary || !sigma_hz.empty()) && k < fluxes.size(); ++k) {
    if (fluxes.has_fraction_of_zero(k))
      row.fail(polarised_fraction, "needs an I other than 0 in this kind of spectrum");
  }
  if (!sigma_hz.empty() || fluxes.size() > 1) return read_samples(row, fluxes, hz, sigma_hz, source);

  source.stokes_jy = fluxes[0];
  source.reference_frequency_hz = entry(hz, 0);
  if (source.reference_frequency_hz > 0) return;
  // makesourcedb turns a flat spectrum without one.
  if (hz.empty() && source.reference_wavelength_m && !any_nonzero(source.spectral_terms) && !row.columns().is_oskar()) {
    source.spectral_terms.clear();
  } else {
    flatten(row, !hz.empty(), source);
  }
}

}  // namespace fringekit::detail::sky
