#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "fringekit/beam/gaussian.hpp"
#include "support/backends.hpp"
#include "validation/beam_problem.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct BeamShape {
  Index correlations = 4;
  Index planes = 3;
  Index sources = 5;
  Index times = 2;
  Index antennas = 3;
  Index channels = 4;
  double scatter = 1;  ///< Of the antennas' angles, pointing errors and scales.
};

/// A rough cube with no nulls, sampled inside and beyond its extents and planes.
BeamProblem random_problem(const BeamShape& shape) {
  std::mt19937_64 generator(1);
  const auto draw = [&](Index count, double middle, double reach) {
    std::vector<double> values(count);
    for (double& value : values) value = middle + reach * std::uniform_real_distribution<float>(-1, 1)(generator);
    return values;
  };
  const Index aims = shape.times * shape.antennas;
  BeamProblem problem{{17, 20, shape.correlations, 0.05, -0.04, -0.03, 0.05, draw(shape.planes, 1e9, 2e8)},
                      shape.times,
                      shape.antennas,
                      {},
                      draw(2 * shape.sources, 0, 0.06),
                      draw(shape.channels, 1e9, 3e8),
                      draw(aims, 0.7, 4 * std::pow(shape.scatter, 4)),
                      draw(2 * aims * shape.channels, 0, 0.01 * shape.scatter),
                      draw(2 * shape.antennas * shape.channels, 1, 0.1 * shape.scatter)};
  std::sort(problem.axes.frequency_hz.begin(), problem.axes.frequency_hz.end());
  for (const double angle : draw(17 * 20 * shape.planes * shape.correlations, 0, 1.2)) {
    problem.cube.emplace_back(std::polar<float>(draw(1, 1, 0.9)[0], angle));
  }
  return problem;
}

/// Antennas that land within a few cells of each other, which a GPU samples by another route.
constexpr BeamShape alike_antennas{4, 3, 40, 2, 35, 5, 0.3};

template <class Backend>
class BeamTest : public testing::Test {
 protected:
  using Real = typename Backend::Real;
  using Exec = typename Backend::Exec;
  using Plan = BeamInterpolator<Real, Exec>;
  using Arrays = DeviceBeam<Real, Exec>;

  static void expect_direct_samples(const BeamProblem& problem) {
    const auto got = interpolate<Real, Exec>(problem);
    std::vector<std::complex<double>> expected(got.size());
    for (std::size_t k = 0; k < got.size(); ++k) expected[k] = direct_beam_sample(problem, k);
    EXPECT_FALSE(got.empty());
    EXPECT_LE(relative_max_error(got, expected), by_precision<Real>(2e-5, 1e-13));
  }
};

TYPED_TEST_SUITE(BeamTest, Backends);

TYPED_TEST(BeamTest, TakesAnyNumberOfCorrelations) {
  for (Index correlations = 1; correlations <= 12; ++correlations) {
    SCOPED_TRACE(correlations);
    this->expect_direct_samples(random_problem({correlations}));
    this->expect_direct_samples(random_problem({correlations, 3, 20, 1, 30, 5, alike_antennas.scatter}));
  }
}

TYPED_TEST(BeamTest, TakesAnyShape) {
  for (BeamShape shape :
       {BeamShape{4, 2, 1, 1, 1, 1}, BeamShape{4, 300, 3, 1, 2, 1100}, BeamShape{2, 3, 70, 3, 23, 9},
        BeamShape{1, 3, 2000, 1, 1, 1}, BeamShape{4, 3, 2, 9, 65, 2}, BeamShape{4, 5, 333, 1, 3, 5},
        BeamShape{4, 2, 300, 1, 27, 1}, BeamShape{1, 2, 300, 1, 9, 1}, BeamShape{4, 4, 5, 1, 40, 43}}) {
    this->expect_direct_samples(random_problem(shape));
    shape.scatter = alike_antennas.scatter;
    this->expect_direct_samples(random_problem(shape));
  }
}

TYPED_TEST(BeamTest, GivesAnAntennaTheSameBitsWhateverTheOthersDo) {
  const BeamProblem alike = random_problem(alike_antennas);
  const auto first_antennas_samples = [](const BeamProblem& problem) {
    const auto all = interpolate<typename TypeParam::Real, typename TypeParam::Exec>(problem);
    std::vector<std::complex<double>> kept;
    for (auto source = all.begin(); source != all.end(); source += std::ssize(all) / problem.sources()) {
      kept.insert(kept.end(), source, source + problem.channels() * problem.axes.correlations);
    }
    return kept;
  };
  BeamProblem turned = alike, alone = alike;
  std::iota(turned.parallactic_angle_rad.begin() + 1, turned.parallactic_angle_rad.end(), 1.0);
  alone.times = alone.antennas = 1;
  alone.parallactic_angle_rad.resize(1);
  alone.pointing_error.resize(2 * alone.channels());
  alone.antenna_scaling.resize(2 * alone.channels());
  EXPECT_TRUE(first_antennas_samples(turned) == first_antennas_samples(alike));
  EXPECT_TRUE(first_antennas_samples(alone) == first_antennas_samples(alike));
}

TYPED_TEST(BeamTest, WritesToSamplesAtAnyAddress) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const auto problem = random_problem(alike_antennas);
  typename TestFixture::Plan plan({}, problem.axes);
  typename TestFixture::Arrays arrays(problem);
  const Array<Complex<Real>*, Exec> storage("storage", arrays.samples.size() + 1);
  arrays.samples = BeamSamples<Real, Exec>(storage.data() + 1, arrays.samples.layout());
  arrays.interpolate(plan);
  EXPECT_TRUE(to_host<std::complex<double>>(arrays.samples) == (interpolate<Real, Exec>(problem)));
}

TYPED_TEST(BeamTest, NeedsNoPointingErrorOrScaling) {
  auto problem = random_problem({});
  problem.pointing_error.clear();
  problem.antenna_scaling.clear();
  this->expect_direct_samples(problem);
}

TYPED_TEST(BeamTest, KeepsModuliWhoseSquaresLeaveThePrecisionsRange) {
  const auto bits = static_cast<int>(by_precision<typename TypeParam::Real>(90, 700));
  for (const int exponent : {-bits, bits}) {
    for (const BeamShape& shape : {BeamShape{}, alike_antennas}) {
      auto problem = random_problem(shape);
      for (auto& value : problem.cube) value *= std::ldexp(1.0, exponent);
      this->expect_direct_samples(problem);
    }
  }
}

TYPED_TEST(BeamTest, KeepsACorrelationOfZeros) {
  auto problem = random_problem(alike_antennas);
  for (std::size_t k = 1; k < problem.cube.size(); k += 4) problem.cube[k] = 0;
  const auto got = interpolate<typename TypeParam::Real, typename TypeParam::Exec>(problem);
  for (std::size_t k = 0; k < got.size(); ++k) ASSERT_EQ(got[k] == 0.0, k % 4 == 1) << k;
}

TYPED_TEST(BeamTest, ADirectionThatIsNotANumberSpoilsOnlyItsOwnSamples) {
  auto problem = random_problem(alike_antennas);
  problem.source_lm[0] = std::nan("");
  const auto got = interpolate<typename TypeParam::Real, typename TypeParam::Exec>(problem);
  for (std::size_t k = 0; k < got.size(); ++k)
    ASSERT_EQ(std::isnan(got[k].real()), k < got.size() / problem.sources()) << k;
}

TYPED_TEST(BeamTest, BadAxesAndShapesAreNamed) {
  const auto problem = random_problem({});
  const auto plan_for = [](BeamCubeAxes axes) { return [axes] { const typename TestFixture::Plan plan({}, axes); }; };
  EXPECT_THAT(plan_for({1, 9, 1, 0, 1, 0, 1, {1, 2}}), ThrowsMessage<ShapeError>(HasSubstr("1 samples in l")));
  EXPECT_THAT(plan_for({9, 9, 1, 0, 1, 1, 1, {1, 2}}), ThrowsMessage<InputError>(HasSubstr("first and last m")));
  EXPECT_THAT(plan_for({9, 9, 1, 0, 1, 0, 1, {1, 3, 2}}), ThrowsMessage<InputError>(HasSubstr("increasing")));

  typename TestFixture::Plan plan({}, problem.axes);
  typename TestFixture::Arrays arrays(problem);
  EXPECT_THAT([&] { plan.sample(arrays.source_lm, arrays.pointing, arrays.samples); },
              ThrowsMessage<InputError>(HasSubstr("set_cube")));
  arrays.samples = typename TestFixture::Arrays(random_problem({4, 3, 6})).samples;
  EXPECT_THAT([&] { arrays.interpolate(plan); },
              ThrowsMessage<ShapeError>(HasSubstr("samples has shape (6, 2, 3, 4, 4)")));
}

TEST(GaussianBeam, HalvesItsPowerAtHalfTheWidthWhichGoesAsWavelength) {
  const GaussianPattern pattern{0.2, 1e9};
  EXPECT_EQ(detail::gaussian_voltage<double>(pattern, 0, 0, 1, 1e9), 1);
  EXPECT_NEAR(detail::gaussian_voltage<double>(pattern, std::sin(0.1), 0, std::cos(0.1), 1e9), std::sqrt(0.5), 1e-14);
  EXPECT_NEAR(detail::gaussian_voltage<float>(pattern, 0, std::sin(0.05), std::cos(0.05), 2e9), std::sqrt(0.5), 1e-7);
  EXPECT_LT(detail::gaussian_voltage<double>(pattern, 0, 0, -1, 1e9), 1e-100);
}

}  // namespace
}  // namespace fringekit::test
