#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "fringekit/astro/projection.hpp"
#include "fringekit/io/sky.hpp"
#include "predict/runners.hpp"
#include "reference/file.hpp"
#include "support/backends.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

Triple triple_at(const std::vector<double>& values, Index row) {
  return {{values.at(3 * row), values.at(3 * row + 1), values.at(3 * row + 2)}};
}

std::vector<std::int32_t> read_indices(const ReferenceFile& file, const char* name) {
  const auto values = file.read<std::int64_t>(name);
  return {values.begin(), values.end()};
}

template <class T = double>
std::vector<T> read_if_present(const ReferenceFile& file, const char* name) {
  return file.has(name) ? file.read<T>(name) : std::vector<T>();
}

std::vector<double> scaled(std::vector<double> values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

template <class Real>
void append(Samples& samples, const Complex<Real>& value) {
  samples.emplace_back(value.real(), value.imag());
}

template <class Real>
void append(Samples& samples, const Matrix2<Real>& value) {
  append(samples, value.xx);
  append(samples, value.xy);
  append(samples, value.yx);
  append(samples, value.yy);
}

/// (source, channel, stokes).
std::vector<double> spectra_of(const Prediction& given) {
  std::vector<double> fluxes;
  const Index terms = given.term_count();
  for (Index source = 0; source < given.sources(); ++source) {
    for (const double frequency_hz : given.frequency_hz) {
      for (Index k = 0; k < given.spectra; ++k) {
        const double* const own = terms > 0 ? &given.spectral_terms[source * terms * given.spectra + k] : nullptr;
        fluxes.push_back(spectral_flux(given.spectral_model[source], given.stokes[source * given.spectra + k],
                                       frequency_hz / given.reference_frequency_hz[source], own, terms, given.spectra));
      }
    }
  }
  return fluxes;
}

void expect_visibilities(const Prediction& given, const Samples& expected) {
  for (const Runner& runner : runners()) {
    EXPECT_LE(relative_max_error(runner.run(given), expected), runner.single_precision ? 2e-4 : 1e-10) << runner.name;
  }
}

TabulatedBeam read_cube(const ReferenceFile& file) {
  const auto shape = file.shape("/in/beam");
  const auto ends = file.read("/in/beam_lm_extents");
  const Samples values = file.read<std::complex<double>>("/in/beam");
  const auto correlations = static_cast<int>(std::ssize(values) / (shape.at(0) * shape.at(1) * shape.at(2)));
  return {shape[0],
          shape[1],
          correlations,
          {ends.at(0), ends.at(1)},
          {ends.at(2), ends.at(3)},
          file.read("/in/beam_freq_map"),
          values};
}

Prediction read_polarised(const ReferenceFile& file) {
  Prediction given;
  const auto lm = file.read("/in/lm");
  for (std::size_t at = 0; at < lm.size(); at += 2) {
    given.lmn.insert(given.lmn.end(), {lm[at], lm[at + 1], std::sqrt(1 - lm[at] * lm[at] - lm[at + 1] * lm[at + 1])});
  }
  given.stokes = file.read("/in/stokes");
  given.shape = file.read("/in/gauss_shape");
  given.spectral_terms = file.read("/in/spi");
  given.spectra = 4;
  const std::map<std::string, SpectralModel> models{
      {"std", SpectralModel::power_law}, {"log", SpectralModel::log}, {"log10", SpectralModel::log10}};
  given.spectral_model.assign(given.sources(), models.at(file.text_attribute("spectral_base")));
  given.reference_frequency_hz = file.read("/in/ref_freq");

  const std::map<std::string, Feed> feeds{{"linear", Feed::linear}, {"circular", Feed::circular}};
  given.feed = feeds.at(file.text_attribute("feed_type"));
  given.times = file.shape("/in/antenna_uvw").at(0);
  given.antennas = file.shape("/in/antenna_uvw").at(1);
  if (file.has("/in/beam")) given.beam = read_cube(file);
  given.parallactic_angle_rad = read_if_present(file, "/in/parallactic_angle");
  given.pointing_error = read_if_present(file, "/in/pointing_error");
  given.antenna_scaling = read_if_present(file, "/in/antenna_scaling");
  given.gains = read_if_present<std::complex<double>>(file, "/in/gain");

  given.frequency_hz = file.read("/in/frequency");
  // The files' rows are antenna2 - antenna1, with either sign in the exponent.
  given.antenna_uvw_m = scaled(file.read("/in/antenna_uvw"), -file.attribute("phase_sign"));
  given.time = read_indices(file, "/in/time_index");
  given.antenna1 = read_indices(file, "/in/antenna1");
  given.antenna2 = read_indices(file, "/in/antenna2");
  return given;
}

template <class Real>
void check_terms(const ReferenceFile& file, const Prediction& given) {
  const double tolerance = by_precision<Real>(2e-6, 1e-13);
  const auto uvw_m = scaled(file.read("/in/uvw"), file.attribute("phase_sign"));
  Samples phases;
  std::vector<double> envelopes;
  for (Index source = 0; source < given.sources(); ++source) {
    const Triple shape = triple_at(given.shape, source);
    const Triple abc = envelope_coefficients(shape[0], shape[1], shape[2]);
    for (Index row = 0; row < given.rows(); ++row) {
      for (const double frequency_hz : given.frequency_hz) {
        append(phases, phase_term<Real>(triple_at(uvw_m, row), triple_at(given.lmn, source), frequency_hz));
        envelopes.push_back(shape_term<Real>(triple_at(uvw_m, row), abc, frequency_hz));
      }
    }
  }
  EXPECT_LE(relative_max_error(phases, file.read<std::complex<double>>("/out/phase")), by_precision<Real>(1e-3, 1e-10));
  EXPECT_LE(relative_max_error(envelopes, file.read("/out/shape")), tolerance);

  const std::vector<double> fluxes = spectra_of(given);
  EXPECT_LE(relative_max_error(fluxes, file.read("/out/spectrum")), tolerance);
  const auto flux = [&](std::size_t at) { return Complex<Real>(static_cast<Real>(fluxes[at]), 0); };
  Samples coherencies;
  for (std::size_t at = 0; at < fluxes.size(); at += 4) {
    append(coherencies, brightness<Real>(given.feed, flux(at), flux(at + 1), flux(at + 2), flux(at + 3)));
  }
  EXPECT_LE(relative_max_error(coherencies, file.read<std::complex<double>>("/out/brightness")), tolerance);

  Samples rotations;
  for (const double angle_rad : given.parallactic_angle_rad)
    append(rotations, feed_rotation<Real>(given.feed, angle_rad));
  EXPECT_LE(relative_max_error(rotations, read_if_present<std::complex<double>>(file, "/out/feed_rotation")),
            tolerance);
}

void check_polarised(const ReferenceFile& file) {
  Prediction given = read_polarised(file);
  check_terms<float>(file, given);
  check_terms<double>(file, given);
  expect_visibilities(given, file.read<std::complex<double>>("/out/vis"));
  if (given.gains.empty()) return;
  given.gains.clear();
  expect_visibilities(given, file.read<std::complex<double>>("/out/vis_without_gains"));
}

Sky parse_components(const std::string& text) {
  const auto path = std::filesystem::temp_directory_path() / ("fringekit-components-" + std::to_string(getpid()));
  std::ofstream(path) << text;
  Sky sky = read_sky(path);
  std::filesystem::remove(path);
  return sky;
}

void set_sky(Prediction& given, const Sky& sky, const Direction& centre) {
  std::size_t terms = 0;
  for (const Source& source : sky.sources) terms = std::max(terms, source.spectral_terms.size());
  for (Source source : sky.sources) {
    for (const double cosine : direction_cosines(source.direction, centre)) given.lmn.push_back(cosine);
    given.stokes.push_back(source.stokes_jy[0]);
    given.shape.insert(given.shape.end(),
                       {source.shape.major_rad, source.shape.minor_rad, source.shape.position_angle_rad});
    given.reference_frequency_hz.push_back(source.spectral_terms.empty() ? 1 : source.reference_frequency_hz);
    given.spectral_model.push_back(source.spectrum == SpectrumKind::ordinary ? SpectralModel::polynomial
                                                                             : SpectralModel::log10);
    source.spectral_terms.resize(terms);
    for (const double term : source.spectral_terms) given.spectral_terms.push_back(term);
  }
}

/// Gives each row an antenna of its own, paired with one at the origin, so that it can be predicted by antenna too.
void set_rows(Prediction& given, const std::vector<double>& uvw_m) {
  constexpr std::int32_t rows_per_time = 20;
  const auto rows = static_cast<std::int32_t>(uvw_m.size() / 3);
  given.antennas = rows_per_time + 1;
  given.times = rows / rows_per_time + 1;
  given.antenna_uvw_m.resize(given.times * given.antennas * 3);
  for (std::int32_t row = 0; row < rows; ++row) {
    given.time.push_back(row / rows_per_time);
    given.antenna1.push_back(row % rows_per_time);
    given.antenna2.push_back(rows_per_time);
    std::copy_n(&uvw_m[3 * row], 3, &given.antenna_uvw_m[3 * (row + row / rows_per_time)]);
  }
}

void check_wsclean(const ReferenceFile& file) {
  const auto centre = file.read("/in/phase_centre");
  Prediction given;
  set_sky(given, parse_components(file.read_text("/in/component_list")), {centre.at(0), centre.at(1)});
  set_rows(given, scaled(file.read("/in/uvw"), file.attribute("phase_sign")));
  given.frequency_hz = file.read("/in/frequency");

  const auto lm = file.read("/out/lm");
  ASSERT_EQ(std::ssize(lm), 2 * given.sources());
  for (std::size_t at = 0; at < lm.size(); ++at) EXPECT_NEAR(given.lmn[at / 2 * 3 + at % 2], lm[at], 1e-13);
  EXPECT_LE(relative_max_error(spectra_of(given), file.read("/out/spectrum")), 1e-13);

  Samples expected;
  for (const auto& intensity : file.read<std::complex<double>>("/out/vis")) {
    expected.insert(expected.end(), {intensity, 0.0, 0.0, intensity});
  }
  expect_visibilities(given, expected);
}

void check_predict(const ReferenceFile& file) {
  const std::string model = file.text_attribute("model");
  if (model == "wsclean") return check_wsclean(file);
  ASSERT_EQ(model, "polarised");
  check_polarised(file);
}

const ReferenceKind predict("predict", check_predict);

}  // namespace
}  // namespace fringekit::test
