#include <gtest/gtest.h>

#include "operators/imaging/residual_imager.hpp"
#include "pipeline/image/point_observation.hpp"
#include "pipeline/image/sample_feed.hpp"
#include "support/profiling.hpp"

namespace fringekit::test {
namespace {

using namespace detail;

TEST(ProfilingLog, CountsACopyThatLandsRightBesideAView) {
  constexpr Index size = 128;
  const ProfilingLog log;
  const Kokkos::View<char*, Kokkos::HostSpace> view("fringekit::view", size);
  const auto counted = [&](const char* to) {
    const Index before = log.bytes_copied_out();
    const auto host = Kokkos::Tools::make_space_handle("Host");
    Kokkos::Tools::beginDeepCopy(host, "to", to, host, "from", view.data(), 1);
    Kokkos::Tools::endDeepCopy();
    return log.bytes_copied_out() > before;
  };
  EXPECT_TRUE(counted(view.data() - 1));
  EXPECT_FALSE(counted(view.data()));
  EXPECT_FALSE(counted(view.data() + size - 1));
  EXPECT_TRUE(counted(view.data() + size));
}

template <class Real>
class MajorCycle : public testing::Test {};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(MajorCycle, Precisions);

TYPED_TEST(MajorCycle, DegridsSubtractsAndGridsTwiceWithOneReadAndNothingCopiedToTheHost) {
  using Real = TypeParam;
  constexpr Index size = 64, y = 41, x = 12, channels = 8;
  constexpr double tolerance = std::is_same_v<Real, float> ? 1e-5 : 1e-10;
  PointObservation source(9, 10, channels, {size, 1e-5}, y, x);
  source.settings.tolerance = tolerance;
  const Index samples = source.head.rows * channels;
  const ImageJob job({&source}, source.settings, {});
  const JobSize job_size(job);
  const ImageShapes shapes(job, job_size, samples);
  const std::vector<double> dirty = source.exact_image(source.samples([](Index, Index) { return 1; }));

  const RunExec exec;
  const ProfilingLog log;
  RunTimes times;
  Tally tally;
  SampleFeed<Real> feed(exec, job, job_size, shapes, tally, times);
  ResidualImager<Real> imager(exec, job, samples, shapes.batch.uvw_rows);
  feed.start_channel(0);

  Index pixel_bytes = 0;
  for (const Real share : {Real{0.25}, Real{1}}) {
    const Array<Real**> model("model", size, size), residual("residual", size, size);
    const Real flux_jy = share * static_cast<Real>(PointObservation::flux_jy);
    copy_to_device(exec, &flux_jy, 1, model.data() + x * size + y);
    double weight = 0;
    feed.for_each_batch(0, [&](const PlaneSamples<Real>& plane, const WeightTotals& totals) {
      imager.add_residual(plane, 0, model, residual);
      EXPECT_EQ(totals.used, samples);
      weight += totals.sum;
    });
    // The sort and the weights fetch a few numbers of their own.
    EXPECT_LT(log.bytes_copied_out() - pixel_bytes, samples);

    std::vector<Real> pixels(size * size);
    const Index before = log.bytes_copied_out();
    copy_to_host(exec, residual.data(), size * size, pixels.data());
    exec.fence();
    ASSERT_EQ(log.bytes_copied_out() - before, size * size * Index{sizeof(Real)}) << "the log sees copies to the host";
    pixel_bytes += log.bytes_copied_out() - before;
    for (Index k = 0; k < size * size; ++k) {
      ASSERT_NEAR(pixels[k % size * size + k / size] / weight, (1 - share) * dirty[k],
                  3 * tolerance * PointObservation::flux_jy);
    }
  }
  EXPECT_EQ(source.samples_read, samples);
}

}  // namespace
}  // namespace fringekit::test
