#include <gmock/gmock.h>

#include <numeric>

#include "core/mma.hpp"
#include "imaging/sum_problem.hpp"
#include "support/backends.hpp"
#include "support/profiling.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

auto refused(const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); }

struct Extent {
  ImageShape shape{32, 32};
  double field = 0.1;  ///< Of the longer side.
  double reach = 0.5;  ///< The largest |u| and |v|, in turns from one pixel to the next.
  double w_turns = 2;  ///< Over the field.
  int rows = 100;
};

SumProblem noise_problem(const Extent& extent, unsigned seed = 1) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const double pixel = extent.field / static_cast<double>(std::max(extent.shape.rows, extent.shape.columns));
  SumProblem problem{{pixel, pixel}, extent.shape, {}, {light_speed_m_per_s}, {}, {}, {}, {}};
  for (int row = 0; row < extent.rows; ++row) {
    for (const double most :
         {extent.reach / pixel, extent.reach / pixel, 4 * extent.w_turns / (extent.field * extent.field)}) {
      problem.uvw_m.push_back(most * uniform(generator));
    }
  }
  problem.fill_with_noise(generator);
  return problem;
}

/// Every feature at random: channels, weights, a mask over NaN, an offset centre, and samples past the grid's edge.
SumProblem varied_problem(unsigned seed) {
  std::mt19937 generator(seed);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(generator); };
  const auto count = [&](int low, int high) { return std::uniform_int_distribution(low, high)(generator); };
  const Extent extent{{count(1, 72), count(1, 72)},
                      std::pow(10, between(-4, 0)),
                      seed % 3 == 0 ? 1.7 : between(0, 0.5),
                      seed % 7 == 0 ? 0 : std::pow(10, between(-5, 1.3)),
                      count(8, 40)};
  SumProblem problem = noise_problem(extent, seed);
  ImageGeometry& geometry = problem.geometry;
  geometry.pixel_m *= between(0.5, 1);
  geometry.flip_v = count(0, 1) == 1;
  geometry.divide_by_n = count(0, 1) == 1;
  if (seed % 2 == 0) {
    const double most = std::min(0.15, 3 * extent.field);
    geometry.centre_l = between(-most, most);
    geometry.centre_m = between(-most, most);
  }
  for (int channel = count(0, 3); channel > 0; --channel) {
    problem.frequency_hz.push_back(light_speed_m_per_s * between(0.5, 1));
  }
  problem.fill_with_noise(generator);
  for (auto& value : problem.vis) {
    problem.weight.push_back(count(0, 8) / 4.0);
    problem.mask.push_back(count(0, 4));
    if (problem.mask.back() == 0) value = NAN;
  }
  return problem;
}

template <class Real, class Exec>
void expect_within_tolerance(Backend<Real, Exec>, const SumProblem& problem, const GridderOptions& options) {
  GridderRun<Real, Exec> run(problem, options);
  EXPECT_LE(relative_l2_error(run.grid(), problem.exact_image()), options.tolerance);
  EXPECT_LE(relative_l2_error(run.degrid(), problem.exact_vis()), options.tolerance);
}

/// From 1e-2 at 0 to the finest at 1.
template <class Real>
double tolerance_at(double fraction) {
  return std::max(1e-2 * std::pow(finest_tolerance<Real> / 1e-2, fraction), finest_tolerance<Real>);
}

template <class B>
class GridderTest : public testing::Test {
 protected:
  using Real = typename B::Real;
  using Run = GridderRun<Real, typename B::Exec>;
  using Plan = Gridder<Real, typename B::Exec>;

  static constexpr double finest = finest_tolerance<Real>;
};
TYPED_TEST_SUITE(GridderTest, Backends);

TYPED_TEST(GridderTest, MeetsItsToleranceOverASeededSweep) {
  for (unsigned seed = 0; seed < 55; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const unsigned step = seed / 5;
    GridderOptions options{tolerance_at<typename TypeParam::Real>(step / 10.0), seed % 4 == 1 ? 23 : 200};
    expect_within_tolerance(TypeParam{}, varied_problem(seed), options);
    if constexpr (detail::has_tensor_cores<typename TypeParam::Exec>) {
      options.tensor_cores = false;
      expect_within_tolerance(TypeParam{}, varied_problem(seed), options);
    }
  }
}

TYPED_TEST(GridderTest, MeetsItsToleranceForASourceInTheCornerOfALargeImage) {
  for (const double fraction : {0.0, 0.33, 0.67, 1.0}) {
    SumProblem problem = noise_problem({{600, 430}, 0.3, 0.5, 3, 500});
    std::ranges::fill(problem.image, 0);
    problem.image[0] = 1;
    const double tolerance = tolerance_at<typename TypeParam::Real>(fraction);
    EXPECT_LE(relative_l2_error(typename TestFixture::Run(problem, {tolerance, 500}).degrid(), problem.exact_vis()),
              tolerance);
  }
}

TYPED_TEST(GridderTest, TakesImagesOfSeveralBands) {
  expect_within_tolerance(TypeParam{}, noise_problem({{1301, 1200}, 0.1, 0.3, 0.01, 2}), {1e-4, 2});
  if constexpr (!detail::is_host<typename TypeParam::Exec>) {
    SumProblem problem = noise_problem({{2201, 9000}, 0.1, 0.3, 1, 20});
    for (std::size_t k = 0; k < problem.image.size(); ++k) problem.image[k] *= k % 1009 == 0 ? 1 : 0;
    EXPECT_LE(relative_l2_error(typename TestFixture::Run(problem, {1e-4, 20}).degrid(), problem.exact_vis()), 1e-4);
  }
}

TYPED_TEST(GridderTest, TakesColumnsOfEveryLengthThatAGpuTreatsDifferently) {
  for (const ImageShape shape : {ImageShape{1, 1900}, {3, 4000}, {6, 7001}, {7, 13000}}) {
    expect_within_tolerance(TypeParam{}, noise_problem({shape, 0.1, 0.3, 0.5, 10}), {1e-5, 10});
  }
}

TYPED_TEST(GridderTest, TakesMoreSlabsThanBinsAndSkipsEmptyPlanes) {
  SumProblem problem = noise_problem({{24, 20}, 1, 0.5, 10, 60});
  problem.uvw_m[2] = 3e4;
  expect_within_tolerance(TypeParam{}, problem, {1e-4, 60});
}

TYPED_TEST(GridderTest, MeetsItsToleranceForTheLargestPhasesThatItTakes) {
  SumProblem problem = noise_problem({{32, 32}, 0.1, 85, 2, 50});
  problem.frequency_hz = {2.99e8, 2.97e8, 2.93e8};
  std::mt19937 generator(3);
  problem.fill_with_noise(generator);
  expect_within_tolerance(TypeParam{}, problem, {this->finest, 150});
}

TYPED_TEST(GridderTest, SumsManyCoincidentSamples) {
  const SumProblem one = noise_problem({{16, 16}, 0.1, 0.5, 2, 1});
  SumProblem many = one;
  constexpr int copies = 1 << 18;
  many.frequency_hz.assign(copies, one.frequency_hz[0]);
  many.vis.assign(copies, one.vis[0] / double{copies});
  EXPECT_LE(relative_l2_error(typename TestFixture::Run(many, {this->finest, copies}).grid(), one.exact_image()),
            this->finest);
}

TYPED_TEST(GridderTest, IsAdjointToRoundingAtAnyTolerance) {
  for (unsigned seed = 100; seed < 106; ++seed) {
    const SumProblem problem = varied_problem(seed);
    typename TestFixture::Run run(problem, {seed % 2 == 0 ? 1e-2 : 1e-4, 50});
    const auto image = run.grid();
    const auto vis = run.degrid();
    double over_samples = 0;
    for (std::size_t k = 0; k < vis.size(); ++k) {
      if (problem.mask[k] != 0) over_samples += (std::conj(problem.vis[k]) * vis[k]).real();
    }
    const auto dot = [](const auto& a, const auto& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double scale = std::sqrt(dot(image, image) * dot(problem.image, problem.image));
    EXPECT_NEAR(dot(image, problem.image), over_samples, scale * by_precision<typename TypeParam::Real>(2e-6, 1e-13));
  }
}

TYPED_TEST(GridderTest, AddsBlocksAndReadsWeightsAtEachCall) {
  SumProblem first = noise_problem({}, 1), second = noise_problem({{32, 32}, 0.1, 0.2, 9, 70}, 2);
  second.weight.assign(70, 1);
  typename TestFixture::Run run(first, {1e-5, 100}), other(second, {1e-5, 100});
  run.grid();
  run.gridder.set_sampling(other.sampling);
  using Real = typename TypeParam::Real;
  Kokkos::deep_copy(Array<Real**, typename TypeParam::Exec>(const_cast<Real*>(other.sampling.weight.data()), 70, 1), 3);
  run.gridder.add(other.vis, run.image_out);

  std::vector<double> both = first.exact_image();
  std::ranges::transform(both, second.exact_image(), both.begin(), [](double a, double b) { return a + 3 * b; });
  EXPECT_LE(relative_l2_error(to_host<double>(run.image_out), both), 1e-5);
}

TYPED_TEST(GridderTest, GivesZerosWithNoSamples) {
  SumProblem masked = noise_problem({});
  masked.mask.assign(masked.vis.size(), 0);
  masked.uvw_m[0] = NAN;
  for (const SumProblem& problem : {masked, noise_problem({{32, 32}, 0.1, 0.5, 2, 0})}) {
    typename TestFixture::Run run(problem, {1e-4, 64});
    EXPECT_THAT(run.grid(), testing::Each(0));
    EXPECT_THAT(run.degrid(), testing::Each(std::complex<double>()));
  }
}

TYPED_TEST(GridderTest, StaysInItsStatedScratchAndThenAllocatesNothing) {
  const SumProblem problem = noise_problem({{200, 90}});
  const GridderOptions options{1e-4, 64};
  const ProfilingLog log;
  typename TestFixture::Run run(problem, options);
  const Index planned = log.bytes_allocated();
  const Index stated = TestFixture::Plan::scratch_bytes(problem.geometry, problem.shape, options);
  EXPECT_LE(planned, stated);
  EXPECT_GE(planned, stated / 2);
  run.gridder.set_sampling(run.sampling);
  run.grid();
  run.degrid();
  EXPECT_EQ(log.bytes_allocated(), planned);
}

TYPED_TEST(GridderTest, RefusesPlansThatCannotBeMet) {
  const auto plan = [](ImageGeometry geometry, ImageShape shape, GridderOptions options) {
    return [=] { typename TestFixture::Plan(typename TypeParam::Exec{}, geometry, shape, options); };
  };
  EXPECT_THAT(plan({0.01, 0.01}, {32, 32}, {0.9 * this->finest, 1}), refused("tolerance"));
  EXPECT_THAT(plan({0.01, 0.01}, {32, 32}, {0.2, 1}), refused("tolerance"));
  EXPECT_THAT(plan({0.01, 0.01}, {32, 32}, {NAN, 1}), refused("tolerance"));
  EXPECT_THAT(plan({0.01, 0.01}, {32, 32}, {1e-4, 0}), refused("samples is 0"));
  EXPECT_THAT(plan({0.05, 0.05}, {32, 32}, {1e-4, 1}), refused("horizon"));
  EXPECT_THAT(plan({0.01, 0.01, 0.9}, {32, 32}, {1e-4, 1}), refused("horizon"));
  EXPECT_THAT(plan({0, 0.01}, {32, 32}, {1e-4, 1}), refused("pixel_l"));
  EXPECT_THAT(plan({0.01, 0.01}, {0, 32}, {1e-4, 1}), refused("0 x 32"));
  EXPECT_THAT(plan({1e-9, 1e-9}, {1 << 20, 32}, {1e-4, 1}), refused("on a side"));
}

TYPED_TEST(GridderTest, RefusesSamplesThatCannotBeMet) {
  const auto with = [](int place, double value, double tolerance) {
    SumProblem problem = noise_problem({});
    problem.uvw_m[place] = value;
    return [=] { typename TestFixture::Run(problem, {tolerance, 30}); };
  };
  EXPECT_THAT(with(0, NAN, 1e-4), refused("not finite"));
  EXPECT_THAT(with(299, INFINITY, 1e-4), refused("not finite"));
  EXPECT_THAT(with(1, 1e14, this->finest), refused("phases reach"));
  EXPECT_THAT(with(2, 1e9, 1e-4), refused("planes"));
}

TYPED_TEST(GridderTest, RefusesWrongShapesAndAMissingSampling) {
  const SumProblem problem = noise_problem({});
  typename TestFixture::Run run(problem, {1e-4, 100}), other(noise_problem({{32, 30}, 0.1, 0.5, 2, 7}), {1e-4, 7});
  EXPECT_THAT([&] { run.gridder.grid(other.vis, run.image); }, ThrowsMessage<ShapeError>(HasSubstr("vis")));
  EXPECT_THAT([&] { run.gridder.degrid(other.image, run.vis); }, ThrowsMessage<ShapeError>(HasSubstr("image")));
  typename TestFixture::Plan fresh(typename TypeParam::Exec{}, problem.geometry, problem.shape, {1e-4, 100});
  EXPECT_THAT([&] { fresh.grid(run.vis, run.image); }, refused("set_sampling"));
}

}  // namespace
}  // namespace fringekit::test
