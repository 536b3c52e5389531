#include <gmock/gmock.h>

#include <limits>
#include <numeric>
#include <random>

#include "support/backends.hpp"
#include "support/profiling.hpp"
#include "validation/errors.hpp"
#include "validation/w_projection_on_device.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Noise, so that a kernel that is read in the wrong place or direction shows. Plane p is at |w| = p^2.
KernelTable random_table(const std::vector<int>& support, int oversample) {
  const std::int64_t side = *std::max_element(support.begin(), support.end()) * oversample + oversample / 2 + 1;
  KernelTable table{support, oversample, 1, side, ComplexVector(support.size() * side * side)};
  std::mt19937 generator(1);
  std::uniform_real_distribution<float> part(-0.5, 1);
  for (auto& value : table.quadrants) value = {part(generator), part(generator)};
  return table;
}

/// Within `reach` cells of the middle of a grid of unit cells, on every plane and beyond the last.
Samples random_samples(int count, double reach, const KernelTable& table) {
  std::mt19937 generator(2);
  std::uniform_real_distribution<float> uniform(-1, 1);
  const auto draw = [&] { return double{uniform(generator)}; };
  Samples samples;
  for (int k = 0; k < count; ++k) {
    const double u = reach * draw(), v = reach * draw(), root = static_cast<double>(table.support.size()) * draw();
    samples.add(u, v, root * std::abs(root), {draw(), draw()}, k % 9 * 0.25);
  }
  return samples;
}

WGridShape unit_cells(Index size) { return {size, 1 / static_cast<double>(size)}; }

template <class Real>
void expect_same(const Gridded& got, const Gridded& expected) {
  const double tolerance = by_precision<Real>(1e-5, 1e-12);
  EXPECT_LE(relative_max_error(got.grid, expected.grid), tolerance);
  EXPECT_NEAR(got.norm, expected.norm, tolerance * std::abs(expected.norm));
  EXPECT_EQ(got.skipped, expected.skipped);
}

template <class Real, class Exec>
Gridded expect_plain_result(Backend<Real, Exec>, const Samples& samples, const KernelTable& table, Index size,
                            Index batch = 1 << 16, int instances = 0) {
  const WGridShape shape = unit_cells(size);
  Gridded got = grid_on_device<Real, Exec>(samples, table, shape, ComplexVector(size * size), batch, instances);
  expect_same<Real>(got, plain_grid(samples, table, size, shape.pixel_rad));
  return got;
}

template <class B>
class WGridding : public testing::Test {};
TYPED_TEST_SUITE(WGridding, Backends);

TYPED_TEST(WGridding, TakesEverySupportInAnyOrder) {
  std::vector<int> support(34);
  std::iota(support.begin(), support.end(), 0);
  support.insert(support.end(), {41, 70, 130});
  std::shuffle(support.begin(), support.end(), std::mt19937(3));
  const KernelTable table = random_table(support, 2);
  const Gridded got = expect_plain_result(TypeParam{}, random_samples(1500, 170, table), table, 401);
  EXPECT_GT(got.skipped, 0);
}

TYPED_TEST(WGridding, TakesAnyEvenOversampling) {
  for (const int oversample : {2, 6, 16}) {
    const KernelTable table = random_table({3, 9, 1}, oversample);
    expect_plain_result(TypeParam{}, random_samples(500, 30, table), table, 70);
  }
}

TYPED_TEST(WGridding, CutsACrowdedTileIntoPieces) {
  const KernelTable table = random_table({4, 5}, 4);
  expect_plain_result(TypeParam{}, random_samples(20'000, 1.4, table), table, 64);
}

TYPED_TEST(WGridding, CountsMoreTilesThanATeamCaches) {
  const KernelTable table = random_table({1, 9}, 4);
  expect_plain_result(TypeParam{}, random_samples(5000, 600, table), table, 1200);
}

TYPED_TEST(WGridding, ReachesEveryEdgeAndSkipsWhatCrossesOne) {
  const KernelTable table = random_table({2}, 4);
  for (const int size : {1, 4, 5, 16, 33, 50}) {
    SCOPED_TRACE(size);
    Samples samples;
    for (int v = -size; v <= size; ++v) {
      for (int u = -size; u <= size; ++u) samples.add(u + 0.2, v - 0.3, u % 2, {1, 0.5});
    }
    const Index inside = std::max(size - 4, 0);
    EXPECT_EQ(expect_plain_result(TypeParam{}, samples, table, size).skipped,
              static_cast<Index>(samples.vis.size()) - inside * inside);
  }
}

TYPED_TEST(WGridding, GivesOneResultForAnyBatchAndNumberOfInstances) {
  const KernelTable table = random_table({2, 6, 13}, 4);
  const Samples samples = random_samples(15, 40, table);
  for (const Index batch : {1, 7, 15, 100}) {
    for (const int instances : {0, 1, 3}) expect_plain_result(TypeParam{}, samples, table, 90, batch, instances);
  }
  expect_plain_result(TypeParam{}, random_samples(2, 10, table), table, 90, 10, 5);
  for (const int instances : {0, 2}) expect_plain_result(TypeParam{}, {}, table, 90, 10, instances);
}

TYPED_TEST(WGridding, SkipsCoordinatesThatAreNotFiniteOrFarAway) {
  using Real = typename TypeParam::Real;
  const double nan = std::numeric_limits<double>::quiet_NaN(), infinity = std::numeric_limits<double>::infinity();
  const KernelTable table = random_table({2, 3}, 4);
  Samples samples = random_samples(20, 8, table);
  Gridded expected = plain_grid(samples, table, 32, 1.0 / 32);
  for (const double bad : {nan, infinity, -infinity, 1e300, 4294967296.0}) {
    samples.add(bad, 0, 0, nan);
    samples.add(0, bad, 0, nan);
  }
  for (const double bad : {nan, infinity}) samples.add(0, 0, bad, nan);
  expected.skipped += 12;
  expect_same<Real>(
      grid_on_device<Real, typename TypeParam::Exec>(samples, table, unit_cells(32), ComplexVector(32 * 32), 100),
      expected);
}

TYPED_TEST(WGridding, StartsAfreshOnceItsTotalsAreTaken) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const KernelTable table = random_table({2, 3}, 4);
  const Samples samples = random_samples(200, 18, table);
  const DeviceSamples<Real, Exec> in(samples);
  Gridded twice = plain_grid(samples, table, 32, 1.0 / 32);
  for (auto& cell : twice.grid) cell *= 2;
  twice.norm *= 2;
  twice.skipped *= 2;

  const auto kernels = kernels_of<Real, Exec>(table);
  WGridder<Real, Exec> single(Exec{}, kernels, unit_cells(32), {64});
  SplitWGridder<Real, Exec> split(make_instances<Exec>(2), kernels, unit_cells(32), {64});
  for (int round = 0; round < 2; ++round) {
    const Grid<Real, Exec> first("first", 32, 32), second("second", 32, 32);
    Kokkos::fence();
    for (int call = 0; call < 2; ++call) {
      single.add(in.uvw, in.vis, in.weight, first);
      split.add(in.uvw, in.vis, in.weight);
    }
    const GridTotals of_single = single.take_totals(), of_split = split.sum_into(second);
    expect_same<Real>({to_host<std::complex<double>>(first), of_single.norm, of_single.skipped}, twice);
    expect_same<Real>({to_host<std::complex<double>>(second), of_split.norm, of_split.skipped}, twice);
  }
}

TYPED_TEST(WGridding, HoldsTheScratchItStatesAndAllocatesNoMore) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const KernelTable table = random_table({2, 7, 20}, 2);
  const auto kernels = kernels_of<Real, Exec>(table);
  const DeviceSamples<Real, Exec> in(random_samples(3000, 100, table));
  const Grid<Real, Exec> grid("grid", 256, 256);

  const ProfilingLog allocations;
  WGridder<Real, Exec> gridder(Exec{}, kernels, unit_cells(256), {100'000});
  const Index held = allocations.peak_bytes();
  const Index stated = WGridder<Real, Exec>::scratch_bytes(unit_cells(256), {100'000});
  EXPECT_NEAR(static_cast<double>(held) / static_cast<double>(stated), 0.95, 0.051);
  gridder.add(in.uvw, in.vis, in.weight, grid);
  EXPECT_GT(gridder.take_totals().norm, 0);
  EXPECT_EQ(allocations.peak_bytes(), held);
}

TEST(WGridderScratch, NumbersTheLargestGridsTilesIn32Bits) {
  const auto bytes_of_a_count = static_cast<Index>(sizeof(int));
  EXPECT_LT(WGridder<float>::scratch_bytes(unit_cells(w_grid_size({65'536, 1e-6})), {1}) / bytes_of_a_count, INT32_MAX);
  EXPECT_THROW(WGridder<float>::scratch_bytes(unit_cells(80'001)), InputError);
}

TEST(WGridderArguments, AreRefusedByName) {
  using Exec = Kokkos::DefaultExecutionSpace;
  const Exec exec;
  const Array<Complex<float>***> quadrants("quadrants", 2, 11, 11);
  const auto table = [&](const std::vector<int>& support, int oversample) {
    return WKernels<float>(exec, quadrants, support, oversample, 1);
  };
  const auto refused = [](const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); };
  EXPECT_THAT(([&] { table({2, 3}, 4); }), refused("support[1] is 3, which needs 15 samples"));
  EXPECT_THAT(([&] { table({2, -1}, 4); }), refused("support[1] is -1"));
  EXPECT_THAT(([&] { table({2, 2}, 3); }), refused("oversample is 3"));
  EXPECT_THAT([&] { table({2}, 4); }, refused("quadrants"));
  EXPECT_THAT([&] { table({}, 4); }, refused("support is empty"));

  const auto kernels = table({2, 2}, 4);
  EXPECT_THAT(([&] { WGridder<float>(exec, kernels, {0, 1.0}); }), refused("grid size is 0"));
  EXPECT_THAT(([&] { WGridder<float>(exec, kernels, {8, 0.0}); }), refused("pixel_rad"));
  EXPECT_THAT(([&] { WGridder<float>(exec, kernels, {8, 1.0}, {0}); }), refused("batch is 0"));
  EXPECT_THAT(([&] { SplitWGridder<float>({}, kernels, {8, 1.0}); }), refused("instances is empty"));

  WGridder<float> gridder(exec, kernels, {8, 1.0}, {16});
  const auto add = [&](int uvw_rows, int weights, int grid_columns) {
    gridder.add(Array<double**>("uvw", uvw_rows, 3), ScalarVisibilities<float>("vis", 5),
                Array<float*>("weight", weights), Grid<float>("grid", 8, grid_columns));
  };
  EXPECT_THAT([&] { add(4, 5, 8); }, ThrowsMessage<ShapeError>(HasSubstr("uvw")));
  EXPECT_THAT([&] { add(5, 4, 8); }, ThrowsMessage<ShapeError>(HasSubstr("weight")));
  EXPECT_THAT([&] { add(5, 5, 9); }, ThrowsMessage<ShapeError>(HasSubstr("grid")));
}

}  // namespace
}  // namespace fringekit::test
