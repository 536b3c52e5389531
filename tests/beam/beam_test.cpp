#include <gmock/gmock.h>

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
  BeamProblem problem{{7, 10, shape.correlations, 0.05, -0.04, -0.03, 0.05, draw(shape.planes, 1e9, 2e8)},
                      shape.times,
                      shape.antennas,
                      {},
                      draw(2 * shape.sources, 0, 0.06),
                      draw(shape.channels, 1e9, 3e8),
                      draw(aims, 0, 4),
                      draw(2 * aims * shape.channels, 0, 0.01),
                      draw(2 * shape.antennas * shape.channels, 1, 0.1)};
  std::sort(problem.axes.frequency_hz.begin(), problem.axes.frequency_hz.end());
  for (const double angle : draw(7 * 10 * shape.planes * shape.correlations, 0, 1.2)) {
    problem.cube.emplace_back(std::polar<float>(draw(1, 1, 0.9)[0], angle));
  }
  return problem;
}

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
  }
}

TYPED_TEST(BeamTest, TakesAnyShape) {
  for (const BeamShape shape :
       {BeamShape{4, 2, 1, 1, 1, 1}, BeamShape{4, 300, 3, 1, 2, 1100}, BeamShape{2, 3, 70, 3, 23, 9},
        BeamShape{1, 3, 2000, 1, 1, 1}, BeamShape{4, 3, 2, 9, 65, 2}, BeamShape{4, 5, 333, 1, 3, 5}}) {
    this->expect_direct_samples(random_problem(shape));
  }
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
    auto problem = random_problem({});
    for (auto& value : problem.cube) value *= std::ldexp(1.0, exponent);
    this->expect_direct_samples(problem);
  }
}

TYPED_TEST(BeamTest, ADirectionThatIsNotANumberSpoilsOnlyItsOwnSamples) {
  auto problem = random_problem({});
  problem.source_lm[0] = std::nan("");
  const auto got = interpolate<typename TypeParam::Real, typename TypeParam::Exec>(problem);
  for (std::size_t k = 0; k < got.size(); ++k) ASSERT_EQ(std::isnan(got[k].real()), k < got.size() / 5) << k;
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
