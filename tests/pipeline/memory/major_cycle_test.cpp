#include <gtest/gtest.h>

#include "operators/imaging/imager.hpp"
#include "operators/predictors/sky_predictor.hpp"
#include "pipeline/image/point_observation.hpp"
#include "stream/block_stream.hpp"
#include "support/profiling.hpp"

namespace fringekit::test {
namespace {

using namespace detail;

template <class Real>
class MajorCycle : public testing::Test {};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(MajorCycle, Precisions);

/// The observation's own point, as one pixel.
ImageModel model_of(const PointObservation& source, Index y, Index x) {
  const Index size = source.settings.size;
  const double pixel = source.settings.pixel_rad, half = static_cast<double>(size) / 2;
  const auto read = [=] {
    std::vector<double> pixels(size * size);
    pixels[y * size + x] = PointObservation::flux_jy;
    return pixels;
  };
  return {{source.head.phase_centre.value(), size, size, half * pixel, -half * pixel, -pixel, pixel},
          {{"point", 0, 0, read}}};
}

TYPED_TEST(MajorCycle, DegridsSubtractsAndGridsTwiceWithOneReadAndNothingCopiedToTheHost) {
  using Real = TypeParam;
  constexpr Index size = 64, y = 41, x = 12, channels = 8, block_rows = 100;
  constexpr double tolerance = std::is_same_v<Real, float> ? 1e-5 : 1e-10;
  PointObservation source(9, 10, channels, {size, 1e-5}, y, x);
  source.settings.tolerance = tolerance;
  const Index rows = source.head.rows, samples = rows * channels;
  const ImagingSetup setup{{&source},
                           source.settings,
                           assign_channels({&source}, source.settings),
                           {stokes_recipe(source.head, {Correlation::i}, PolarisationFrame::sky)}};
  const RowSummary summary = summarise_rows(source, source.head, false);
  const ImageModel model = model_of(source, y, x);
  const std::vector<double> dirty = source.exact_image(source.samples([](Index, Index) { return 1; }));

  const RunExec exec;
  const ProfilingLog log;
  RunTimes times;
  BlockStream<Real> stream(exec, {BlockInput::samples, block_rows, block_rows * channels * 4, 0, Index{1} << 30}, {},
                           times);
  const auto degridder = make_image_predictor<Real>(exec, model, tolerance);
  degridder->start(summary, {}, block_rows, 0);
  StokesBatch<Real> batch(exec, setup, {samples, rows, channels, block_rows});
  Imager<Real> imager(exec, setup, {samples});

  Index pixel_bytes = 0;
  for (const Real share : {Real{0.25}, Real{1}}) {
    batch.start({0, 1, {{0, 0, rows}}});
    Pass<Real> pass;
    pass.rounds = (rows + block_rows - 1) / block_rows;
    pass.next_round = [&, first = Index{0}]() mutable {
      const Index count = std::min(block_rows, rows - first);
      return Round{{{std::exchange(first, first + count), count, 0, channels}, 4, 0, &source}};
    };
    pass.compute = [&](const DeviceBlock<Real>& block) {
      degridder->add_to(block, -share);
      batch.add(block);
    };
    stream.run(pass);
    const PlaneSamples<Real> plane = batch.samples(0);
    WeightTotals totals =
        Weigher<Real>(exec, geometry_of(setup), shape_of(setup), {}).apply(plane.sampling(), plane.weight, plane.mask);
    imager.add(plane, totals, [] {});
    EXPECT_EQ(totals.used, samples);
    // The sort and the weights fetch a few numbers of their own.
    EXPECT_LT(log.bytes_copied_out() - pixel_bytes, samples);

    const Layer<Real> residual = imager.take(0, imager.norm());
    std::vector<Real> pixels(size * size);
    const Index before = log.bytes_copied_out();
    copy_to_host(exec, residual.pixels.data(), size * size, pixels.data());
    exec.fence();
    ASSERT_EQ(log.bytes_copied_out() - before, size * size * Index{sizeof(Real)}) << "the log sees copies to the host";
    pixel_bytes += log.bytes_copied_out() - before;
    for (Index k = 0; k < size * size; ++k) {
      ASSERT_NEAR(residual.scale * pixels[k % size * size + k / size], (1 - share) * dirty[k],
                  3 * tolerance * PointObservation::flux_jy);
    }
  }
  EXPECT_EQ(source.samples_read, samples);
}

}  // namespace
}  // namespace fringekit::test
