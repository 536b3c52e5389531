#include "fringekit/model/sky.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "fringekit/core/error.hpp"

namespace fringekit::test {
namespace {

Source sampled(SpectrumKind kind, const std::vector<double>& frequency_hz, double (*flux_jy)(double)) {
  Source source;
  source.name = 'a';
  source.spectrum = kind;
  for (const double hz : frequency_hz) source.samples.push_back({hz, {flux_jy(hz), 0, 0, -flux_jy(hz) / 2}});
  return source;
}

double cubic(double hz) { return 1 + hz * (0.5 + hz * (-0.25 + hz / 64)); }

TEST(OrdinarySpectrum, LeavesPolarisationFlatWhereThereIsNoIntensityToFollow) {
  Source source;
  source.stokes_jy = {0, 0.5, 0, -0.25};
  source.reference_frequency_hz = 1e9;
  source.spectrum = SpectrumKind::ordinary;
  source.spectral_terms = {3};
  EXPECT_EQ(flux_at(source, 2e9), (StokesFlux{3, 0.5, 0, -0.25}));
}

TEST(Spectrum, ASplineHoldsACubicWhateverTheOrderOfFrequencies) {
  const Source source = sampled(SpectrumKind::spline, {1, 1.5, 4, 9, 10, 17}, cubic);
  const std::vector<double> frequency_hz{16.5, 1, 1.2, 9.9, 17, 5};
  std::vector<StokesFlux> flux(frequency_hz.size());
  flux_at(source, frequency_hz, flux);
  for (std::size_t k = 0; k < flux.size(); ++k) {
    EXPECT_NEAR(flux[k][0], cubic(frequency_hz[k]), 1e-12);
    EXPECT_NEAR(flux[k][3], -cubic(frequency_hz[k]) / 2, 1e-12);
    EXPECT_EQ(flux[k], flux_at(source, frequency_hz[k]));
  }
  EXPECT_TRUE(is_polarised(source));
  EXPECT_THROW(flux_at(source, frequency_hz, std::span(flux).first(2)), ShapeError);
}

TEST(Spectrum, IsRefusedByNameIfMalformed) {
  const auto expect_refused = [](const Source& source, const char* message, double frequency_hz = 1) {
    EXPECT_THAT([&] { flux_at(source, frequency_hz); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(std::string("source 'a' ") + message)));
  };
  expect_refused(sampled(SpectrumKind::nearest, {}, cubic), "needs 1 or more samples");
  expect_refused(sampled(SpectrumKind::power_laws, {1}, cubic), "needs 2 or more samples");
  expect_refused(sampled(SpectrumKind::nearest, {2, 1}, cubic), "needs samples at increasing frequencies");
  expect_refused(sampled(SpectrumKind::lines, {1}, cubic), "needs line widths above 0");
  expect_refused(sampled(SpectrumKind::logarithmic, {1}, cubic), "has samples");
  expect_refused(sampled(SpectrumKind::nearest, {1}, cubic), "has no flux at 0 Hz", 0);
  Source source = sampled(SpectrumKind::logarithmic, {}, cubic);
  source.rotation_measure_rad_per_m2 = 1;
  expect_refused(source, "needs a reference frequency");
  source.rotation_measure_rad_per_m2 = NAN;
  expect_refused(source, "needs a finite rotation measure");
}

}  // namespace
}  // namespace fringekit::test
