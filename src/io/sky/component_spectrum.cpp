// The spectra of a component list: those of WSClean and makesourcedb, the further ones of OSKAR, and catalogues'.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/sky/component_row.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Role;
using Numbers = std::vector<double>;

bool any_nonzero(const Numbers& values) {
  return std::any_of(values.begin(), values.end(), [](double value) { return value != 0; });
}

/// One value serves every entry.
double entry(const Numbers& values, std::size_t k) { return values.empty() ? 0 : values[values.size() == 1 ? 0 : k]; }

Numbers one_or_each(const ComponentRow& row, Role role, std::size_t entries) {
  Numbers values = row.list(role);
  if (values.size() > 1 && values.size() != entries) {
    row.fail(role, fmt::format("has {} values; expected one, or one for each of the {} of I", values.size(), entries));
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
  if (hz.empty() && row.columns().facts().frequency_hz > 0) hz = {row.columns().facts().frequency_hz};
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
    angle_rad_ = one_or_each(row, polarisation_angle, size());
    for (const double fraction : fraction_) {
      if (std::abs(fraction) > 1) row.fail(polarised_fraction, "is more than 1; expected a fraction, not a percentage");
    }
    as_dp3_ = row.columns().dialect() == Dialect::makesourcedb && size() == 1;
    if (as_dp3_) {
      choose_as_dp3(row);
      return;
    }
    const bool has_q_and_u = !stokes_[1].empty() && !stokes_[2].empty();
    from_fraction_ = !fraction_.empty() && !angle_rad_.empty() && (rotates || !has_q_and_u);
    if (!from_fraction_ && any_nonzero(fraction_) && !any_nonzero(stokes_[1]) && !any_nonzero(stokes_[2])) {
      row.ignore_as_oskar(polarised_fraction, "a polarised fraction without an angle, or beside a Q and U of 0,");
    }
  }

  std::size_t size() const { return stokes_[0].size(); }
  bool as_dp3() const { return as_dp3_; }
  bool from_fraction() const { return from_fraction_; }
  /// Such an entry cannot be held as a ratio to I.
  bool has_fraction_of_zero(std::size_t k) const {
    return from_fraction_ && stokes_[0][k] == 0 && entry(fraction_, k) != 0;
  }

  StokesFlux operator[](std::size_t k) const {
    StokesFlux flux{stokes_[0][k], entry(stokes_[1], k), entry(stokes_[2], k), entry(stokes_[3], k)};
    if (!from_fraction_) return flux;
    const double linear_jy = entry(fraction_, k) * flux[0];
    const double angle_rad = 2 * entry(angle_rad_, k);
    if (!std::isfinite(angle_rad)) throw BadText("the angle of polarisation is too large");
    return {flux[0], linear_jy * std::cos(angle_rad), linear_jy * std::sin(angle_rad), flux[3]};
  }

 private:
  /// DP3 takes Q and U, or else a fraction with its angle and a rotation measure.
  void choose_as_dp3(const ComponentRow& row) {
    from_fraction_ = any_nonzero(fraction_);
    if (!from_fraction_) return;
    const auto refuse = [&](Role role, std::string_view problem) {
      row.fail(role, fmt::format("{} or, {}", problem, choose_oskar));
    };
    if (any_nonzero(stokes_[1]) || any_nonzero(stokes_[2]))
      refuse(polarised_fraction, "stands beside Q and U; give only one of them");
    if (angle_rad_.empty()) refuse(polarised_fraction, "has no angle; give a PolarizationAngle");
    if (!row.columns().first(polarisation_angle).unit.empty()) return;
    if (std::abs(angle_rad_[0]) > 2 * pi + 1e-3) {
      refuse(polarisation_angle, "is in radians for DP3, but looks like degrees; convert it");
    }
    if (angle_rad_[0] != 0 && row.text(rotation_measure).empty()) {
      refuse(polarisation_angle, "is in radians for DP3, which needs a RotationMeasure with it; give one, even of 0,");
    }
  }

  std::array<Numbers, 4> stokes_;
  Numbers fraction_;
  Numbers angle_rad_;
  bool as_dp3_ = false;
  bool from_fraction_ = false;
};

void read_terms(const ComponentRow& row, Source& source) {
  // PyBDSF writes NaN for a source that is too faint to have its index measured.
  if (row.columns().dialect() == Dialect::pybdsf && lower_case(row.text(spectral_terms)) == "nan") return;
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

/// What lies between the fluxes at several frequencies.
SpectrumKind kind_of_samples(const ComponentColumns& columns) {
  if (columns.dialect() == Dialect::pyradiosky) return SpectrumKind::channels;
  return columns.first(i).naming == Naming::other ? SpectrumKind::power_laws : SpectrumKind::nearest;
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
  set_samples(source, lines ? SpectrumKind::lines : kind_of_samples(row.columns()), std::move(samples));
}

/// OSKAR takes a reference frequency of 0 for a flat spectrum. To WSClean and makesourcedb it is a fault.
void flatten(const ComponentRow& row, bool frequency_is_written, Source& source) {
  const bool has_terms = any_nonzero(source.spectral_terms);
  if (has_terms || source.rotation_measure_rad_per_m2 != 0) {
    const Role role = has_terms ? spectral_terms : rotation_measure;
    if (!frequency_is_written || row.columns().dialect() != Dialect::oskar) {
      row.fail(role, "needs a ReferenceFrequency above 0");
    }
    row.ignore_as_oskar(role, "a spectral index or rotation measure with a reference frequency of 0");
  }
  source.spectral_terms.clear();
  source.rotation_measure_rad_per_m2 = 0;
}

/// DP3 applies the spectral terms to I alone. Where a row has a rotation measure, even of 0, it makes Q and U a fixed
/// fraction of I, which it takes at the reference wavelength.
void polarise_as_dp3(const ComponentRow& row, bool from_fraction, std::optional<double> wavelength_m, Source& source) {
  if (from_fraction && wavelength_m.value_or(0) != 0) {
    row.fail(reference_wavelength, "must be 0 beside a PolarizationAngle, which is the angle at that wavelength");
  }
  if (!any_nonzero(source.spectral_terms) || !is_polarised(source)) return;
  StokesFlux& flux = source.stokes_jy;
  const bool is_linear = flux[1] != 0 || flux[2] != 0;
  if (!from_fraction && row.text(rotation_measure).empty()) {
    source.flat_stokes = FlatStokes::quv;
    return;
  }
  if (flux[3] != 0) source.flat_stokes = FlatStokes::v;
  if (from_fraction || !is_linear || !wavelength_m) return;
  if (*wavelength_m == 0) row.fail(reference_wavelength, "must be above 0 where Q and U follow a spectrum");
  // DP3 finds I at that wavelength by the logarithmic formula, whatever LogarithmicSI says.
  Source unit;
  unit.name = source.name;
  unit.stokes_jy = {1, 0, 0, 0};
  unit.reference_frequency_hz = source.reference_frequency_hz;
  unit.spectral_terms = source.spectral_terms;
  const double there_hz = light_speed_m_per_s / *wavelength_m;
  const double factor = std::isfinite(there_hz) ? flux_at(unit, there_hz)[0] : 0;
  flux[1] /= factor;
  flux[2] /= factor;
  if (!std::isfinite(flux[1] + flux[2])) row.fail(reference_wavelength, "is where the spectrum has no flux");
}

}  // namespace

void read_spectrum(const ComponentRow& row, Source& source) {
  source.rotation_measure_rad_per_m2 = row.number(rotation_measure);
  const bool rotates = source.rotation_measure_rad_per_m2 != 0;
  const Fluxes fluxes(row, rotates);
  const Numbers hz = frequencies_of(row, fluxes.size());
  read_terms(row, source);

  // LSMTool fills an empty cell with N/A.
  std::optional<double> wavelength_m;
  if (const auto text = row.text(reference_wavelength); !text.empty() && text != "N/A") {
    wavelength_m = row.number(reference_wavelength);
  }
  if (wavelength_m.value_or(0) < 0) row.fail(reference_wavelength, "is negative");
  if (rotates) source.reference_wavelength_m = wavelength_m;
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
  if (source.reference_frequency_hz > 0) {
    if (fluxes.as_dp3()) polarise_as_dp3(row, fluxes.from_fraction(), wavelength_m, source);
    return;
  }
  // makesourcedb turns a flat spectrum without one.
  if ((hz.empty() || fluxes.as_dp3()) && source.reference_wavelength_m && !any_nonzero(source.spectral_terms) &&
      (fluxes.as_dp3() || !row.columns().north_at_source())) {
    source.spectral_terms.clear();
  } else {
    flatten(row, !hz.empty(), source);
  }
}

}  // namespace fringekit::detail::sky
