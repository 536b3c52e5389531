// Every call that a host program may make in its time loop, watched through Kokkos's profiling hooks.

#include <random>

#include "embedding/audit.hpp"
#include "fringekit/kernels.hpp"
#include "support/backends.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr Index stations = 40, sources = 300, rows = 500, channels = 3, pixels = 64;
constexpr double pixel_rad = 2e-4;

template <class Data, class Exec, class... Extents>
Array<Data, Exec> uniform(double low, double high, Extents... extents) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<double> draw(low, high);
  std::vector<double> values((extents * ...));
  for (double& value : values) value = draw(generator);
  return to_device<Data, Exec>(values, extents...);
}

template <class Backend>
class Calls : public testing::Test {
 public:
  using Real = typename Backend::Real;
  using Exec = typename Backend::Exec;

  /// A plan's own kernels and Views have labels too.
  template <class Plan, class... Arguments>
  std::unique_ptr<Plan> make(const Arguments&... arguments) const {
    std::unique_ptr<Plan> plan;
    const Audit audit = Audit::of(exec, [&] { plan = std::make_unique<Plan>(exec, arguments...); });
    EXPECT_THAT(audit.allocations, Each(is_labelled()));
    EXPECT_THAT(audit.kernels, Each(is_labelled()));
    EXPECT_THAT(audit.kernels_elsewhere, Each(StartsWith("Kokkos::")));
    return plan;
  }

  /// For a call that may wait for its instance.
  template <class Call>
  Audit waits(const char* name, const Call& call) const {
    Audit audit = expect_fit_for_a_loop(name, exec, call);
    EXPECT_THAT(audit.kernels, Contains(StartsWith("fringekit::"))) << name;
    return audit;
  }

  /// For one that only queues work. On a CPU, Kokkos itself waits for the instance about a copy.
  template <class Call>
  void queues(const char* name, const Call& call) const {
    const Audit audit = waits(name, call);
    if (!detail::is_host<Exec>) {
      EXPECT_THAT(audit.fences, IsEmpty()) << name;
    }
  }

  const Exec exec = own_instance<Exec>();
  const Coordinates<Exec> lmn = uniform<double**, Exec>(0, 0.01, sources, 3);
  const Coordinates<Exec> shapes = uniform<double**, Exec>(1e-8, 1e-8, sources, 3);
  const Stokes<const Real, Exec> stokes = uniform<Real**, Exec>(0, 1, sources, 4);
  const Coordinates<Exec> station_m = uniform<double**, Exec>(-500, 500, stations, 3);
  const Coordinates<Exec> uvw_m = uniform<double**, Exec>(-1000, 1000, rows, 3);
  const Frequencies<Exec> frequency_hz = uniform<double*, Exec>(1e8, 2e8, channels);
  const Array<const double**, Exec> angle_rad = uniform<double**, Exec>(0, 1, 1, stations);
  const Sampling<Real, Exec> sampling{uvw_m, frequency_hz, {}, {}};
  const Array<Complex<Real>**, Exec> samples = uniform<Complex<Real>**, Exec>(0, 1, rows, channels);
  const Array<Real**, Exec> image = uniform<Real**, Exec>(0, 1, pixels, pixels);
};

TYPED_TEST_SUITE(Calls, Backends, );

struct Unlabelled {
  KOKKOS_INLINE_FUNCTION void operator()(Index) const {}
};

TYPED_TEST(Calls, TheHooksSeeAViewAndAMissingLabel) {
  using Exec = typename TypeParam::Exec;
  const Exec& exec = this->exec;
  EXPECT_THAT(Audit::of(exec, [] { const Array<int*, Exec> view("stray", 1); }).allocations, Contains("stray"));
  const Audit launch = Audit::of(exec, [&] { Kokkos::parallel_for(detail::Range<Exec>(exec, 0, 1), Unlabelled{}); });
  EXPECT_THAT(launch.kernels, Contains(Not(is_labelled())));
}

TYPED_TEST(Calls, TheHooksTellAnInstanceFromTheRest) {
  using Exec = typename TypeParam::Exec;
  const Exec& exec = this->exec;
  if (!sees_fences) GTEST_SKIP() << "this Kokkos does not report fences";
  EXPECT_THAT(Audit::of(exec, [] { Kokkos::fence(); }).fences_elsewhere, Not(IsEmpty()));
  const Audit own = Audit::of(exec, [&] { exec.fence(); });
  EXPECT_THAT(own.fences, Not(IsEmpty()));
  EXPECT_THAT(own.fences_elsewhere, IsEmpty());
  if (!detail::is_host<Exec>) {
    const Audit stray = Audit::of(exec, [] { Kokkos::parallel_for("stray", detail::Range<Exec>(0, 1), Unlabelled{}); });
    EXPECT_THAT(stray.kernels_elsewhere, Contains("stray"));
  }
}

TYPED_TEST(Calls, Correlation) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const auto scalars = uniform<Complex<Real>**, Exec>(0, 1, stations, sources);
  const auto matrices = uniform<Complex<Real>****, Exec>(0, 1, stations, sources, 2, 2);
  const ScalarVisibilities<Real, Exec> scalar_vis("vis", baseline_count(stations));
  const MatrixVisibilities<Real, Exec> matrix_vis("vis", baseline_count(stations), 2, 2);
  const CorrelationGeometry<Exec> points{};
  const CorrelationGeometry<Exec> smeared{this->station_m, this->station_m, this->lmn, this->shapes, 0.5, 1e-3, 8};

  std::vector algorithms{CorrelatorAlgorithm::warp, CorrelatorAlgorithm::tiled};
  if (has_gemm_correlator()) algorithms.push_back(CorrelatorAlgorithm::gemm);
  for (const CorrelatorAlgorithm algorithm : algorithms) {
    SCOPED_TRACE(static_cast<int>(algorithm));
    const CorrelatorOptions options{algorithm};
    const auto scalar = this->template make<Correlator<Real, Exec>>(JonesKind::scalar, stations, options);
    const auto matrix = this->template make<Correlator<Real, Exec>>(JonesKind::matrix, stations, options);
    this->queues("scalar", [&] { scalar->cross_correlate(scalars, this->stokes, points, scalar_vis); });
    this->queues("matrix", [&] { matrix->cross_correlate(matrices, this->stokes, points, matrix_vis); });
    this->queues("scalar auto", [&] { scalar->auto_correlate(scalars, this->stokes, scalar_vis); });
    this->queues("matrix auto", [&] { matrix->auto_correlate(matrices, this->stokes, matrix_vis); });
    if (algorithm == CorrelatorAlgorithm::gemm) continue;
    this->queues("scalar smeared", [&] { scalar->cross_correlate(scalars, this->stokes, smeared, scalar_vis); });
    this->queues("matrix smeared", [&] { matrix->cross_correlate(matrices, this->stokes, smeared, matrix_vis); });
  }
}

TYPED_TEST(Calls, BeamsAndPrediction) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const auto cube = uniform<Complex<Real>****, Exec>(0, 1, 9, 9, 2, 4);
  const BeamCubeAxes axes{9, 9, 4, -0.02, 0.02, -0.02, 0.02, {1e8, 2e8}};
  const auto beam = this->template make<BeamInterpolator<Real, Exec>>(axes);
  this->queues("set_cube", [&] { beam->set_cube(cube); });
  const BeamSamples<Real, Exec> responses("responses", sources, 1, stations, channels, 4);
  this->queues("sample", [&] { beam->sample(this->lmn, {this->frequency_hz, this->angle_rad, {}, {}}, responses); });

  SkyComponents<Real, Exec> sky;
  sky.lmn = this->lmn;
  sky.stokes = this->stokes;
  PredictionRows<Exec> some_rows;
  some_rows.uvw_m = this->uvw_m;
  some_rows.time = uniform<std::int32_t*, Exec>(0, 0, rows);
  some_rows.antenna1 = uniform<std::int32_t*, Exec>(0, stations / 2.0, rows);
  some_rows.antenna2 = uniform<std::int32_t*, Exec>(stations / 4.0, stations, rows);
  Snapshot<Exec> snapshot;
  snapshot.antenna_uvw_m = this->station_m;
  snapshot.antenna1 = some_rows.antenna1;
  snapshot.antenna2 = some_rows.antenna2;
  const std::vector<double> host_hz = to_host<double>(this->frequency_hz);
  const RowVisibilities<Real, Exec> vis("vis", rows, channels, 2, 2);

  Instrument<Real, Exec> instrument;
  for (int with_everything = 0; with_everything < 2; ++with_everything) {
    SCOPED_TRACE(with_everything);
    const PredictorShape shape{stations, true, with_everything ? 4 : 0};
    if (with_everything) {
      sky.gaussian_abc = this->shapes;
      snapshot.smearing = {1e5, 8};
      instrument.parallactic_angle_rad = this->angle_rad;
      instrument.beam_cube = beam.get();
      instrument.gains = uniform<Complex<Real>*****, Exec>(0, 1, 1, stations, channels, 2, 2);
    }
    const auto by_row = this->template make<RowPredictor<Real, Exec>>(shape);
    const auto by_antenna = this->template make<AntennaPredictor<Real, Exec>>(shape);
    this->queues("rows", [&] { by_row->predict(sky, instrument, some_rows, this->frequency_hz, vis); });
    this->queues("antennas", [&] { by_antenna->predict(sky, instrument, snapshot, host_hz, vis); });
  }
}

TYPED_TEST(Calls, RandomStates) {
  const RandomStates<typename TypeParam::Exec> states("states", 5000);
  this->queues("seed_random_states", [&] { seed_random_states(this->exec, {.seed = 1}, states); });
}

TYPED_TEST(Calls, WeightsAndImaging) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const ImageGeometry geometry{pixel_rad, pixel_rad};
  const ImageShape shape{pixels, pixels};
  this->queues("direct_image", [&] { direct_image(this->exec, geometry, this->sampling, this->samples, this->image); });
  this->queues("direct_degrid",
               [&] { direct_degrid(this->exec, geometry, this->sampling, this->image, this->samples); });

  const Array<Real**, Exec> weight("weight", rows, channels);
  const Array<std::uint8_t**, Exec> mask("mask", rows, channels);
  const auto weigher = this->template make<Weigher<Real, Exec>>(geometry, shape, Weighting{WeightScheme::briggs});
  this->queues("count", [&] { weigher->count(this->sampling); });
  this->waits("apply", [&] {
    weigher->clear();
    weigher->count(this->sampling);
    weigher->apply(this->sampling, weight, mask);
  });

  for (Index batches = 1; batches <= 2; ++batches) {
    SCOPED_TRACE(batches);
    const GridderOptions options{1e-4, rows * channels / batches};
    const auto gridder = this->template make<Gridder<Real, Exec>>(geometry, shape, options);
    this->waits("set_sampling", [&] { gridder->set_sampling(this->sampling); });
    this->waits("grid", [&] { gridder->grid(this->samples, this->image); });
    this->waits("add", [&] { gridder->add(this->samples, this->image); });
    this->waits("degrid", [&] { gridder->degrid(this->image, this->samples); });
  }
}

TYPED_TEST(Calls, WProjection) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const SquareField field{pixels, pixel_rad};
  const auto vis = uniform<Complex<Real>*, Exec>(0, 1, rows);
  const auto weight = uniform<Real*, Exec>(0, 1, rows);
  const auto kernels = this->template make<WKernels<Real, Exec>>(field, 1000.0);
  const auto transform = this->template make<WTransform<Real, Exec>>(field);
  const WGridderOptions options{rows / 2};
  const auto gridder = this->template make<WGridder<Real, Exec>>(*kernels, transform->shape(), options);
  this->queues("add", [&] { gridder->add(this->uvw_m, vis, weight, transform->grid()); });
  expect_fit_for_a_loop("take_totals", this->exec, [&] { gridder->take_totals(); });
  this->queues("to_image", [&] { transform->to_image(*kernels, 1, this->image); });

  SplitWGridder<Real, Exec> split({this->exec, this->exec}, *kernels, transform->shape(), options);
  this->waits("split add", [&] { split.add(this->uvw_m, vis, weight); });
  this->waits("sum_into", [&] { split.sum_into(transform->grid()); });
}

}  // namespace
}  // namespace fringekit::test
