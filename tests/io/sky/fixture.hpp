#pragma once

#include <cmath>
#include <tuple>

#include "fringekit/io/sky.hpp"
#include "io/text/fixture.hpp"

namespace fringekit::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Everything but the name and the patch.
inline auto values_of(const Source& s) {
  std::vector<std::tuple<double, StokesFlux, double>> samples;
  samples.reserve(s.samples.size());
  for (const FluxSample& one : s.samples) samples.emplace_back(one.frequency_hz, one.stokes_jy, one.line_sigma_hz);
  return std::tuple(s.direction.ra_rad, s.direction.dec_rad, s.stokes_jy, s.reference_frequency_hz, s.spectrum,
                    s.spectral_terms, samples, s.rotation_measure_rad_per_m2, s.reference_wavelength_m,
                    s.shape.major_rad, s.shape.minor_rad, s.shape.position_angle_rad, s.shape.north_at_source,
                    s.flat_stokes);
}

inline void expect_alike(const Sky& sky, const Sky& expected) {
  ASSERT_EQ(sky.sources.size(), expected.sources.size());
  for (std::size_t k = 0; k < sky.sources.size(); ++k) {
    EXPECT_EQ(sky.sources[k].name, expected.sources[k].name);
    EXPECT_TRUE(values_of(sky.sources[k]) == values_of(expected.sources[k])) << "source " << k;
  }
}

/// Within `tolerance` of the largest of the four.
inline void expect_flux(const Source& source, double frequency_hz, const StokesFlux& expected,
                        double tolerance = 1e-12) {
  double largest = 0;
  for (const double part : expected) largest = std::max(largest, std::abs(part));
  const StokesFlux flux = flux_at(source, frequency_hz);
  for (int p = 0; p < 4; ++p) {
    EXPECT_NEAR(flux[p], expected[p], tolerance * largest) << source.name << " at " << frequency_hz << " Hz: "
                                                           << "IQUV"[p];
  }
}

class SkyTest : public TextTest {
 protected:
  Sky read(const std::string& text) const { return read_sky(write("sky.txt", text)); }

  Source only_source(const std::string& text) const {
    const Sky sky = read(text);
    EXPECT_EQ(sky.sources.size(), 1U) << text;
    return sky.sources.at(0);
  }

  void expect_refusals(const std::string& start, const Refusals& refusals) const {
    for (const auto& [text, message] : refusals) {
      EXPECT_THAT(refusal([&, &rest = text] { read(start + rest); }), HasSubstr(message)) << text;
    }
  }

  void expect_untidy_forms_alike(const std::string& clean, std::size_t sources) const {
    const Sky expected = read(clean);
    ASSERT_EQ(expected.sources.size(), sources);
    for (const std::string& text : untidy_forms(clean)) {
      SCOPED_TRACE(text);
      expect_alike(read(text), expected);
    }
  }
};

}  // namespace fringekit::test
