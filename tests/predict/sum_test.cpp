#include <gtest/gtest.h>

#include <random>

#include "predict/runners.hpp"
#include "validation/errors.hpp"
#include "validation/oracle.hpp"

namespace fringekit::test {
namespace {

using oracle::Matrix;
using oracle::Vector;

class Dice {
 public:
  double operator()(double low, double high) { return std::uniform_real_distribution<double>(low, high)(engine_); }

  std::int32_t below(Index count) { return static_cast<std::int32_t>(engine_() % count); }

  std::vector<double> reals(Index count, double low, double high) {
    std::vector<double> values(count);
    for (double& value : values) value = (*this)(low, high);
    return values;
  }

  /// Their phases stay within a radian, so that no interpolation passes through a null.
  Samples phasors(Index count) {
    Samples values;
    for (const double modulus : reals(count, 0.2, 1)) values.push_back(std::polar(modulus, (*this)(-1, 1)));
    return values;
  }

 private:
  std::mt19937 engine_{5};
};

Vector vector_at(const std::vector<double>& values, Index row) {
  return {values[3 * row], values[3 * row + 1], values[3 * row + 2]};
}

double flux_at(SpectralModel model, double flux, double x, const std::vector<double>& terms) {
  double total = flux;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (model == SpectralModel::power_law) total *= std::pow(x, terms[k]);
    if (model == SpectralModel::log) total *= std::exp(terms[k] * std::pow(std::log(x), k + 1));
    if (model == SpectralModel::log10) total *= std::pow(10, terms[k] * std::pow(std::log10(x), k + 1));
    if (model == SpectralModel::polynomial) total += terms[k] * std::pow(x - 1, k + 1);
  }
  return total;
}

std::array<double, 4> stokes_at(const Prediction& given, Index source, double frequency_hz) {
  std::array<double, 4> stokes{};
  std::copy_n(&given.stokes[source * given.stokes_count()], given.stokes_count(), stokes.begin());
  if (given.spectral_terms.empty()) return stokes;
  std::array<double, 4> scaled{};
  for (int k = 0; k < 4; ++k) {
    const Index lead = given.spectra == 4 ? k : 0;
    std::vector<double> terms;
    terms.reserve(given.term_count());
    for (Index term = 0; term < given.term_count(); ++term) {
      terms.push_back(given.spectral_terms[(source * given.term_count() + term) * given.spectra + lead]);
    }
    const double x = frequency_hz / given.reference_frequency_hz[source];
    scaled[k] = stokes[k] / stokes[lead] * flux_at(given.spectral_model[source], stokes[lead], x, terms);
  }
  return scaled;
}

/// G E L.
Matrix jones(const Prediction& given, Index time, Index antenna, Index channel, const Vector& lmn) {
  const Index place = time * given.antennas + antenna;
  const Index sample = place * given.channels() + channel;
  oracle::Pointing pointing;
  if (!given.parallactic_angle_rad.empty()) pointing.angle = given.parallactic_angle_rad[place];
  if (!given.pointing_error.empty()) std::copy_n(&given.pointing_error[2 * sample], 2, pointing.error.begin());
  if (!given.antenna_scaling.empty()) {
    std::copy_n(&given.antenna_scaling[2 * (antenna * given.channels() + channel)], 2, pointing.scaling.begin());
  }
  Matrix beam = oracle::identity;
  if (const auto* gaussian = std::get_if<GaussianBeam>(&given.beam)) {
    beam = oracle::gaussian_beam(*gaussian, lmn, given.frequency_hz[channel]);
  }
  if (const auto* cube = std::get_if<TabulatedBeam>(&given.beam)) {
    beam = oracle::cube_beam(*cube, lmn, pointing, given.frequency_hz[channel]);
  }
  Matrix gain = oracle::identity;
  if (!given.gains.empty()) std::copy_n(&given.gains[4 * sample], 4, gain.begin());
  return oracle::product(gain, oracle::product(beam, oracle::rotation(given.feed == Feed::circular, pointing.angle)));
}

std::complex<double> fringe(const Prediction& given, Index source, const Vector& uvw, double frequency_hz) {
  const Vector lmn = vector_at(given.lmn, source);
  const Smearing& smearing = given.smearing;
  const Triple& pole = smearing.pole_uvw;
  const Vector per_radian{pole[1] * uvw[2] - pole[2] * uvw[1], pole[2] * uvw[0] - pole[0] * uvw[2],
                          pole[0] * uvw[1] - pole[1] * uvw[0]};
  return std::polar(1.0, 2 * pi * oracle::turns(uvw, lmn, frequency_hz)) *
         (given.shape.empty() ? 1 : oracle::envelope(uvw, vector_at(given.shape, source), frequency_hz)) *
         oracle::smearing(oracle::turns(uvw, lmn, smearing.channel_width_hz)) *
         oracle::smearing(oracle::turns(per_radian, lmn, frequency_hz) * smearing.earth_rate_rad_per_s *
                          smearing.integration_s);
}

Samples direct_sum(const Prediction& given) {
  Samples vis(given.rows() * given.channels() * 4);
  for (Index row = 0; row < given.rows(); ++row) {
    for (Index channel = 0; channel < given.channels(); ++channel) {
      const double frequency_hz = given.frequency_hz[channel];
      for (Index source = 0; source < given.sources(); ++source) {
        const Vector lmn = vector_at(given.lmn, source);
        const Matrix term =
            oracle::sandwich(jones(given, given.time[row], given.antenna1[row], channel, lmn),
                             oracle::brightness(given.feed == Feed::circular, stokes_at(given, source, frequency_hz)),
                             jones(given, given.time[row], given.antenna2[row], channel, lmn));
        const auto factor = fringe(given, source, given.uvw_m(row), frequency_hz);
        for (int k = 0; k < 4; ++k) vis[(row * given.channels() + channel) * 4 + k] += factor * term[k];
      }
    }
  }
  return vis;
}

struct Sizes {
  Index sources = 11;
  Index rows = 30;
  Index channels = 3;
  Index times = 2;
  Index antennas = 7;
};

class Predict : public testing::Test {
 protected:
  /// Flat points, and rows of any time and pair of antennas.
  void make(const Sizes& sizes, Index stokes_count = 4) {
    given = {};
    for (const double l : dice.reals(sizes.sources, -0.03, 0.03)) {
      const double m = dice(-0.03, 0.03);
      given.lmn.insert(given.lmn.end(), {l, m, std::sqrt(1 - l * l - m * m)});
    }
    given.stokes = dice.reals(sizes.sources * stokes_count, -0.5, 1);
    given.times = sizes.times;
    given.antennas = sizes.antennas;
    given.frequency_hz = dice.reals(sizes.channels, 8e8, 1.6e9);
    given.antenna_uvw_m = dice.reals(sizes.times * sizes.antennas * 3, -1500, 1500);
    for (Index row = 0; row < sizes.rows; ++row) {
      given.time.push_back(dice.below(sizes.times));
      given.antenna1.push_back(dice.below(sizes.antennas));
      given.antenna2.push_back(dice.below(sizes.antennas));
    }
  }

  void add_shapes_and_spectra(Index spectra) {
    for (Index source = 0; source < given.sources(); ++source) {
      given.shape.insert(given.shape.end(), {source % 3 == 0 ? dice(5e-5, 1e-4) : 0, dice(0, 5e-5), dice(-pi, pi)});
      given.spectral_model.push_back(static_cast<SpectralModel>(source % 4));
    }
    given.spectra = spectra;
    given.spectral_terms = dice.reals(given.sources() * 3 * spectra, -1, 1);
    given.reference_frequency_hz = dice.reals(given.sources(), 1e9, 1.4e9);
  }

  void add_rotation_and_gains() {
    given.parallactic_angle_rad = dice.reals(given.times * given.antennas, -pi, pi);
    given.gains = dice.phasors(given.times * given.antennas * given.channels() * 4);
  }

  void add_cube(int correlations) {
    given.beam = TabulatedBeam{
        5, 4, correlations, {-0.03, 0.04}, {0.03, -0.03}, {9e8, 1e9, 1.4e9}, dice.phasors(5 * 4 * 3 * correlations)};
    given.pointing_error = dice.reals(given.times * given.antennas * given.channels() * 2, -0.005, 0.005);
    given.antenna_scaling = dice.reals(given.antennas * given.channels() * 2, 0.9, 1.1);
  }

  void expect_direct_sum() const {
    const Samples expected = direct_sum(given);
    for (const Runner& runner : runners()) {
      EXPECT_LE(relative_max_error(runner.run(given), expected), runner.single_precision ? 1e-5 : 1e-10) << runner.name;
    }
  }

  Dice dice;
  Prediction given;
};

TEST_F(Predict, MatchesTheDirectSumForEverySkyFeedAndBeam) {
  for (const Index stokes_count : {1, 4}) {
    for (const Feed feed : {Feed::linear, Feed::circular}) {
      for (const int beam : {-1, 0, 1, 2, 4}) {
        SCOPED_TRACE(testing::Message() << stokes_count << " Stokes, feed " << static_cast<int>(feed) << ", beam "
                                        << beam);
        make({}, stokes_count);
        given.feed = feed;
        add_shapes_and_spectra(beam % 2 == 0 ? stokes_count : 1);
        if (beam >= 0) add_rotation_and_gains();
        if (beam == 0) given.beam = GaussianBeam{0.04, 1e9};
        if (beam > 0) add_cube(beam);
        expect_direct_sum();
      }
    }
  }
}

TEST_F(Predict, MatchesTheDirectSumAcrossTilesOfEachAxis) {
  for (const Sizes& sizes : {Sizes{8300, 5, 1, 1, 3}, Sizes{3, 300, 2, 19, 4}, Sizes{3, 5, 70, 1, 3},
                             Sizes{131, 40, 5, 2, 35}, Sizes{1, 1, 1, 1, 1}}) {
    SCOPED_TRACE(testing::Message() << sizes.sources << " sources, " << sizes.rows << " rows");
    make(sizes);
    add_shapes_and_spectra(1);
    add_rotation_and_gains();
    expect_direct_sum();
    add_cube(4);
    expect_direct_sum();
  }
}

TEST_F(Predict, ACubeNeedsNoAnglesOrPointingErrors) {
  make({});
  add_cube(2);
  given.pointing_error.clear();
  expect_direct_sum();
}

TEST_F(Predict, SmearsAboutAnyPole) {
  for (const Triple& pole : {Triple{{0.48, 0.64, -0.6}}, Triple{{0, -1, 0}}, Triple{{0, 0, 1}}}) {
    make({});
    add_shapes_and_spectra(4);
    given.smearing = {pole[0] == 0 ? 0 : 5e6, 100, pole};
    expect_direct_sum();
  }
  given.smearing.channel_width_hz = 5e6;
  given.smearing.integration_s = 0;
  expect_direct_sum();
}

TEST_F(Predict, SinglePrecisionKeepsThePhaseOfLongBaselines) {
  make({1, 1, 1, 1, 2}, 1);
  given.lmn = {0.3000025, 0, std::sqrt(1 - 0.3000025 * 0.3000025)};
  given.stokes = {1};
  given.frequency_hz = {light_speed_m_per_s};
  given.antenna_uvw_m = {7e4, 0, 0, -3e4, 0, 0};
  given.antenna1 = {0};
  given.antenna2 = {1};
  const std::complex<double> i(0, 1);
  for (const Runner& runner : runners()) {
    EXPECT_LE(relative_max_error(runner.run(given), {i, 0.0, 0.0, i}), 1e-6) << runner.name;
  }
}

TEST_F(Predict, TheFarSideOfTheSkyDoesNotMirrorTheBeam) {
  make({1, 4, 1, 1, 2}, 1);
  given.lmn = {0.001, 0, -std::sqrt(1 - 1e-6)};
  TabulatedBeam cube{3, 2, 1, {-0.1, 0.1}, {-0.1, 0.1}, {1e8, 1e10}, Samples(12)};
  std::fill_n(cube.values.begin() + 4, 4, 1.0);
  for (const Beam& beam : std::vector<Beam>{GaussianBeam{0.04, 1e9}, cube}) {
    given.beam = beam;
    for (const Runner& runner : runners()) EXPECT_EQ(runner.run(given), Samples(16)) << runner.name;
  }
}

TEST_F(Predict, NoSourcesRowsOrChannelsIsNoError) {
  for (const Sizes& sizes : {Sizes{0, 4, 2}, Sizes{3, 0, 2}, Sizes{3, 4, 0}}) {
    make(sizes);
    for (const Runner& runner : runners()) {
      EXPECT_EQ(runner.run(given), Samples(sizes.rows * sizes.channels * 4)) << runner.name;
    }
  }
}

TEST_F(Predict, ASamplesBitsDoNotDependOnTheOtherRowsAndChannels) {
  make({150, 140, 11, 2, 13});
  add_shapes_and_spectra(4);
  for (const bool with_cube : {false, true}) {
    if (with_cube) add_cube(4);
    given.pointing_error.clear();
    given.antenna_scaling.clear();
    Prediction alone = given;
    alone.frequency_hz = {given.frequency_hz[9]};
    alone.time = {given.time[133]};
    alone.antenna1 = {given.antenna1[133]};
    alone.antenna2 = {given.antenna2[133]};
    for (const Runner& runner : runners()) {
      const Samples whole = runner.run(given);
      const auto sample = whole.begin() + (133 * 11 + 9) * 4;
      EXPECT_EQ(runner.run(alone), Samples(sample, sample + 4)) << runner.name;
    }
  }
}

}  // namespace
}  // namespace fringekit::test
