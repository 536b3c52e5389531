#include "fringekit/imaging/weigher.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "imaging/plain_weights.hpp"
#include "support/backends.hpp"
#include "support/profiling.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Index rows = 150;
constexpr Index channels = 261;
const ImageGeometry geometry{1e-4, 1.5e-4};
const ImageShape shape{37, 24};

/// A dense core, and baselines that pass the edge of the grid within the band.
struct Problem {
  Problem() {
    std::mt19937 random(5);
    std::normal_distribution<double> normal;
    for (Index channel = 0; channel < channels; ++channel) frequency_hz.push_back(1e9 - 2e6 * channel);
    for (Index row = 0; row < rows; ++row) {
      for (int axis = 0; axis < 3; ++axis) uvw_m.push_back(normal(random) * (row % 2 == 0 ? 60 : 900));
      if (row % 25 == 0) uvw_m[3 * row + 1] = 0;
      for (const double hz : frequency_hz) {
        mask.push_back(random() % 5 == 0 ? 0 : 1);
        weight.push_back(mask.back() == 0 ? std::nan("") : static_cast<double>(random() % 64) / 8 - 0.5);
        const double per_m = hz / light_speed_m_per_s;
        samples.add(uvw_m[3 * row] * per_m, uvw_m[3 * row + 1] * per_m, 0, 1, weight.back());
      }
    }
  }

  std::vector<double> uvw_m, frequency_hz, weight;
  std::vector<int> mask;
  Samples samples;
};

template <class Param>
class Weights : public testing::Test {};
TYPED_TEST_SUITE(Weights, Backends);

TYPED_TEST(Weights, FollowTheirDefinitionInBlocksAndInPlace) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const Problem problem;
  const auto uvw_m = to_device<double**, Exec>(problem.uvw_m, rows, 3);
  const auto frequency_hz = to_device<double*, Exec>(problem.frequency_hz, channels);
  const std::vector<Weighting> cases{{},
                                     {WeightScheme::natural, 0, 4e-4, 150, 2500},
                                     {WeightScheme::uniform},
                                     {WeightScheme::briggs, -1.5},
                                     {WeightScheme::briggs, 0.5, 3e-4, 100, 3000}};
  for (const Weighting& weighting : cases) {
    const auto weight = to_device<Real**, Exec>(problem.weight, rows, channels);
    const auto mask = to_device<std::uint8_t**, Exec>(problem.mask, rows, channels);
    const ProfilingLog log;
    Weigher<Real, Exec> weigher(Exec(), geometry, shape, weighting);
    weigher.count({uvw_m, frequency_hz, {}, {}});
    weigher.clear();
    WeightTotals totals;
    for (int pass = 0; pass < 2; ++pass) {
      for (Index first = 0; first < rows; first += 64) {
        const Index count = std::min<Index>(64, rows - first);
        const Array<Real**, Exec> its_weight(weight.data() + first * channels, count, channels);
        const Array<std::uint8_t**, Exec> its_mask(mask.data() + first * channels, count, channels);
        const Sampling<Real, Exec> block{Coordinates<Exec>(uvw_m.data() + 3 * first, count, 3), frequency_hz,
                                         its_weight, its_mask};
        if (pass == 0) weigher.count(block);
        if (pass == 1) totals += weigher.apply(block, its_weight, its_mask);
      }
    }
    EXPECT_NEAR(log.bytes_allocated(), (Weigher<Real, Exec>::scratch_bytes(geometry, shape, weighting)), 256);

    const std::vector<double> expected = plain_weights(problem.samples, {37, 1e-4}, {24, 1.5e-4}, weighting);
    const std::vector<double> got = to_host<double>(weight);
    const std::vector<int> got_mask = to_host<int>(mask);
    const double tolerance = by_precision<Real>(1e-7, 1e-12);
    Index used = 0, in_range = 0, offered = 0;
    for (std::size_t k = 0; k < expected.size(); ++k) {
      ASSERT_NEAR(got[k], expected[k], tolerance * expected[k]) << k;
      ASSERT_EQ(got_mask[k], expected[k] > 0 ? 1 : 0) << k;
      if (!(problem.weight[k] > 0)) continue;
      const double length = std::hypot(problem.samples.uvw[3 * k], problem.samples.uvw[3 * k + 1]);
      ++offered;
      in_range += length >= weighting.min_uv && length <= weighting.max_uv ? 1 : 0;
      used += got_mask[k];
    }
    EXPECT_NEAR(totals.sum / std::accumulate(expected.begin(), expected.end(), 0.0), 1, tolerance);
    EXPECT_EQ(totals.used, used);
    EXPECT_EQ(totals.off_grid, in_range - used);
    EXPECT_EQ(totals.out_of_range, offered - in_range);
    EXPECT_GT(offered, used);
  }
}

TYPED_TEST(Weights, ShareACellAmongABaselineAndItsMirror) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const std::vector<double> uvw{300, 400, 0, -300, -400, 0, -300, 400, 0, 1, std::nan(""), 0};
  const Sampling<Real, Exec> sampling{
      to_device<double**, Exec>(uvw, 4, 3), to_device<double*, Exec>(std::vector{light_speed_m_per_s}, 1), {}, {}};
  const Array<Real**, Exec> weight("weight", 4, 1);
  const Array<std::uint8_t**, Exec> mask("mask", 4, 1);
  Weigher<Real, Exec> weigher(Exec(), geometry, shape, {WeightScheme::uniform});
  EXPECT_THROW(weigher.apply(sampling, weight, mask), InputError);
  weigher.count(sampling);
  EXPECT_EQ(weigher.apply(sampling, weight, mask).off_grid, 1);
  EXPECT_THAT(to_host<double>(weight), testing::ElementsAre(0.5, 0.5, 1, 0));
  EXPECT_THROW(weigher.apply(sampling, Array<Real**, Exec>("weight", 3, 1), mask), ShapeError);
}

TEST(Weighting, IsRefusedWhereItMakesNoSense) {
  const auto bytes = [](const Weighting& weighting) {
    return [=] { Weigher<float>::scratch_bytes(geometry, shape, weighting); };
  };
  EXPECT_THAT(bytes({WeightScheme::briggs, 6}), ThrowsMessage<InputError>(HasSubstr("robustness is 6")));
  EXPECT_THAT(bytes({WeightScheme::natural, 0, -1}), ThrowsMessage<InputError>(HasSubstr("taper")));
  EXPECT_THAT(bytes({WeightScheme::natural, 0, 0, 20, 10}), ThrowsMessage<InputError>(HasSubstr("20 to 10")));
}

}  // namespace
}  // namespace fringekit::test
