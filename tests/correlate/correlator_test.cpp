#include <gmock/gmock.h>

#include <cstdlib>

#include "correlate/cases.hpp"
#include "correlate/paths.hpp"
#include "support/backends.hpp"
#include "support/profiling.hpp"
#include "support/warnings.hpp"
#include "validation/correlation_on_device.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Values = std::vector<std::complex<double>>;

class AlgorithmSetting {
 public:
  explicit AlgorithmSetting(const char* value) {
    if (const char* const before = std::getenv(name)) previous_ = before;
    setenv(name, value, 1);
  }
  ~AlgorithmSetting() { setenv(name, previous_.c_str(), 1); }

 private:
  static constexpr const char* name = "FRINGEKIT_CORRELATE";
  std::string previous_;
};

template <class Backend>
class CorrelatorTest : public testing::Test {
 protected:
  using Real = typename Backend::Real;
  using Exec = typename Backend::Exec;
  using Plan = Correlator<Real, Exec>;
  using Arrays = DeviceCorrelation<Real, Exec>;
  static constexpr double tolerance = by_precision<Real>(1e-5, 1e-12);

  static typename Arrays::Numbers zeros(const CorrelationProblem& problem, Index pairs) {
    return typename Arrays::Numbers("vis", pairs * problem.order * problem.order);
  }

  static Values correlate(const CorrelationProblem& problem, const CorrelatorOptions& options = {}) {
    Plan plan(Exec{}, jones_kind(problem), problem.stations, options);
    const auto vis = zeros(problem, baseline_count(problem.stations));
    const Arrays arrays(problem);
    arrays.cross_correlate(plan, vis);
    return to_host<std::complex<double>>(vis);
  }

  static void expect_direct_sums(const std::vector<CorrelationCase>& cases) {
    for (const auto& each : cases) {
      const Index elements = each.problem.order * each.problem.order;
      for (const auto& path : correlator_paths(each.problem)) {
        const Values all = correlate(each.problem, path.options);
        Values got;
        for (const Index baseline : each.baselines) {
          got.insert(got.end(), &all[baseline * elements], &all[baseline * elements] + elements);
        }
        EXPECT_LE(relative_l2_error(got, each.expected), tolerance) << path.name << "; " << each.name;
        EXPECT_LE(relative_max_error(got, each.expected), tolerance) << path.name << "; " << each.name;
      }
    }
  }

  static void expect_paths_to_agree(const CaseShape& shape) {
    const auto problem = random_problem(shape);
    const Values expected = correlate(problem, {CorrelatorAlgorithm::warp});
    for (const auto& path : correlator_paths(problem)) {
      EXPECT_LE(relative_max_error(correlate(problem, path.options), expected), tolerance)
          << path.name << "; " << shape.stations << " stations of order " << shape.order;
    }
  }

  static CorrelatorAlgorithm chosen(const CorrelationProblem& problem, const CorrelatorOptions& options = {}) {
    return Plan(Exec{}, jones_kind(problem), problem.stations, options).algorithm(Arrays(problem).geometry);
  }
};

TYPED_TEST_SUITE(CorrelatorTest, Backends);

TYPED_TEST(CorrelatorTest, MatchesDirectSumsAtEverySize) { this->expect_direct_sums(size_cases()); }

TYPED_TEST(CorrelatorTest, MatchesDirectSumsOfVeryManySources) { this->expect_direct_sums(long_cases()); }

TYPED_TEST(CorrelatorTest, MatchesDirectSumsForAnyEnvelopeAndSmearing) { this->expect_direct_sums(factor_cases()); }

TYPED_TEST(CorrelatorTest, EveryBaselineOfALargeArrayAgreesBetweenPaths) {
  // This many make several waves of teams on a GPU, whose last parts are then shorter.
  const Index many = detail::is_host<typename TestFixture::Exec> ? 2 : 600;
  for (const CaseShape shape : {CaseShape{1, 307, 70}, CaseShape{2, 131, 70}, CaseShape{1, 307, 40, 2, 2},
                                CaseShape{2, 131, 40, 2, 0}, CaseShape{2, 131, 40, 0, 2}, CaseShape{1, 513, many, 0, 2},
                                CaseShape{2, 513, many, 2, 0}, CaseShape{2, 513, many, 2, 2}}) {
    this->expect_paths_to_agree(shape);
  }
}

TYPED_TEST(CorrelatorTest, EveryBaselineOfASmallArrayAgreesBetweenPaths) {
  // A GPU cuts up each count of stations in its own way. With many sources, its teams take several chunks.
  constexpr bool on_host = detail::is_host<typename TestFixture::Exec>;
  for (Index stations = 2; stations < 140; stations += on_host ? 45 : 5) {
    for (const Index order : {1, 2}) {
      const Index sources = on_host || stations % 3 != 0 ? 43 : 20011 / order / order;
      this->expect_paths_to_agree({order, stations, sources});
      this->expect_paths_to_agree({order, stations, sources, stations % 4 == 0 ? 0 : 0.5, stations % 4 == 1 ? 0 : 2.0});
    }
  }
}

TYPED_TEST(CorrelatorTest, BitsDoNotDependOnEarlierCallsOrTheOffset) {
  for (const CaseShape shape : {CaseShape{1, 70, 3000}, CaseShape{2, 70, 1000, 2, 2}}) {
    const auto problem = random_problem(shape);
    const Index baselines = baseline_count(shape.stations);
    typename TestFixture::Plan plan({}, jones_kind(problem), shape.stations);
    const auto vis = this->zeros(problem, 2 * baselines);
    const typename TestFixture::Arrays earlier(random_problem({shape.order, shape.stations, 777, 50, 50}, 2));
    const typename TestFixture::Arrays later(problem);
    earlier.cross_correlate(plan, vis);
    later.cross_correlate(plan, vis, baselines);
    const Values both = to_host<std::complex<double>>(vis);
    EXPECT_EQ(Values(both.begin() + both.size() / 2, both.end()), this->correlate(problem));
  }
}

TYPED_TEST(CorrelatorTest, TakesJonesTermsAtAnyAddress) {
  using Arrays = typename TestFixture::Arrays;
  for (const CaseShape shape : {CaseShape{2, 37, 21}, CaseShape{2, 37, 21, 2, 2}, CaseShape{2, 53, 21, 2, 2}}) {
    const auto problem = random_problem(shape);
    Values padded = problem.jones;
    padded.insert(padded.begin(), 0);
    const auto memory = to_device<Complex<typename TypeParam::Real>*, typename TypeParam::Exec>(padded, padded.size());
    const Arrays arrays(problem, typename Arrays::Numbers(memory.data() + 1, problem.jones.size()));
    typename TestFixture::Plan plan({}, JonesKind::matrix, shape.stations);
    const auto vis = this->zeros(problem, baseline_count(shape.stations));
    arrays.cross_correlate(plan, vis);
    EXPECT_LE(relative_max_error(to_host<std::complex<double>>(vis), this->correlate(problem)), this->tolerance);
  }
}

TYPED_TEST(CorrelatorTest, ReachesAnOffsetPastTwoToThe31) {
  using Numbers = typename TestFixture::Arrays::Numbers;
  constexpr Index offset = (Index{1} << 31) + 5;
  const auto problem = random_problem({2, 13, 9});
  const auto end = this->zeros(problem, baseline_count(problem.stations));
  // Only the end of this array exists, and nothing else of it may be touched.
  const Numbers whole(end.data() - 4 * offset, 4 * offset + end.size());
  typename TestFixture::Plan plan({}, JonesKind::matrix, problem.stations);
  const typename TestFixture::Arrays arrays(problem);
  arrays.cross_correlate(plan, whole, offset);
  EXPECT_EQ(to_host<std::complex<double>>(end), this->correlate(problem));
}

TYPED_TEST(CorrelatorTest, ABadStationSpoilsOnlyItsOwnBaselines) {
  for (const CaseShape shape : {CaseShape{1, 37, 21}, CaseShape{2, 37, 21}, CaseShape{2, 37, 21, 2, 2},
                                CaseShape{1, 37, 21, 2, 2}, CaseShape{2, 53, 21, 2, 2}}) {
    auto problem = random_problem(shape);
    // First only its Jones term is bad, and then its place too.
    for (const bool bad_place : {false, true}) {
      problem.jones.back() = std::nan("");
      if (bad_place) problem.station_uvw_m.back() = std::nan("");
      for (const auto& path : correlator_paths(problem)) {
        const Values got = this->correlate(problem, path.options);
        for (Index p = 0; p + 1 < shape.stations; ++p) {
          for (Index q = p + 1; q < shape.stations; ++q) {
            const auto last = got[(baseline_index(p, q, shape.stations) + 1) * shape.order * shape.order - 1];
            ASSERT_EQ(std::isnan(last.real()), q == shape.stations - 1) << path.name << " " << p << " " << q;
          }
        }
      }
    }
  }
}

TYPED_TEST(CorrelatorTest, AutoCorrelationsAreExactlyHermitian) {
  const auto problem = random_problem({2, 9, 5000});
  typename TestFixture::Plan plan({}, JonesKind::matrix, problem.stations);
  const auto vis = this->zeros(problem, problem.stations);
  const typename TestFixture::Arrays arrays(problem);
  arrays.auto_correlate(plan, vis);
  const Values got = to_host<std::complex<double>>(vis);
  Values expected;
  for (Index p = 0; p < problem.stations; ++p) {
    const auto* const jones = &problem.jones[4 * p * problem.sources];
    append_direct_sum<long double>(problem, p, p, jones, jones, expected);
    EXPECT_EQ(got[4 * p].imag(), 0);
    EXPECT_EQ(got[4 * p + 3].imag(), 0);
    EXPECT_EQ(got[4 * p + 1], std::conj(got[4 * p + 2]));
  }
  EXPECT_LE(relative_l2_error(got, expected), this->tolerance);
}

TYPED_TEST(CorrelatorTest, NoSourcesOrNoBaselinesAddNothing) {
  EXPECT_EQ(this->correlate(random_problem({1, 3, 0, 1, 1})), Values(3));
  EXPECT_EQ(this->correlate(random_problem({2, 1, 10})), Values());
}

TYPED_TEST(CorrelatorTest, TheEnvironmentChoosesUnlessAnOptionDoes) {
  const auto problem = random_problem({});
  const CorrelatorAlgorithm for_gemm = has_gemm_correlator() ? CorrelatorAlgorithm::gemm : CorrelatorAlgorithm::tiled;
  const std::pair<const char*, CorrelatorAlgorithm> settings[] = {{"warp", CorrelatorAlgorithm::warp},
                                                                  {"tiled", CorrelatorAlgorithm::tiled},
                                                                  {"GEMM", for_gemm},
                                                                  {"auto", CorrelatorAlgorithm::tiled}};
  for (const auto& [name, algorithm] : settings) {
    const AlgorithmSetting setting(name);
    EXPECT_EQ(this->chosen(problem), algorithm);
    EXPECT_EQ(this->chosen(problem, {CorrelatorAlgorithm::warp}), CorrelatorAlgorithm::warp);
  }
  const AlgorithmSetting setting("fast");
  EXPECT_THAT([&] { this->chosen(problem); }, ThrowsMessage<InputError>(HasSubstr("FRINGEKIT_CORRELATE is 'fast'")));
}

TYPED_TEST(CorrelatorTest, GemmFallsBackWithAWarningForSmearingOrWithoutKokkosKernels) {
  const auto problem = random_problem({1, 20, 50, has_gemm_correlator() ? 2.0 : 0.0});
  const CapturedWarnings warnings;
  EXPECT_EQ(this->correlate(problem, {CorrelatorAlgorithm::gemm}),
            this->correlate(problem, {CorrelatorAlgorithm::tiled}));
  EXPECT_THAT(warnings.lines(), testing::ElementsAre(HasSubstr(has_gemm_correlator() ? "smearing" : "Kokkos Kernels")));
}

TYPED_TEST(CorrelatorTest, WrongShapesAreNamed) {
  const auto problem = random_problem({1, 20, 50, 2, 2});
  const auto vis = this->zeros(problem, 190);
  typename TestFixture::Arrays arrays(problem);
  const auto run = [&](JonesKind kind, Index stations, Index offset) {
    return [&, kind, stations, offset] {
      typename TestFixture::Plan plan({}, kind, stations);
      arrays.cross_correlate(plan, vis, offset);
    };
  };
  EXPECT_THAT(run(JonesKind::scalar, 19, 0), ThrowsMessage<ShapeError>(HasSubstr("jones has shape (20, 50)")));
  EXPECT_THAT(run(JonesKind::matrix, 20, 0), ThrowsMessage<ShapeError>(HasSubstr("jones is scalar")));
  EXPECT_THAT(run(JonesKind::scalar, 20, 1), ThrowsMessage<ShapeError>(HasSubstr("vis has 190 entries")));
  EXPECT_THAT(run(JonesKind::scalar, 20, -1), ThrowsMessage<ShapeError>(HasSubstr("offset -1")));
  EXPECT_THAT(run(JonesKind::scalar, 40000, 0), ThrowsMessage<InputError>(HasSubstr("40000 stations")));
  arrays.geometry.source_lmn = {};
  EXPECT_THAT(run(JonesKind::scalar, 20, 0), ThrowsMessage<ShapeError>(HasSubstr("source_lmn")));
  EXPECT_EQ(to_host<std::complex<double>>(vis), Values(190));
}

TYPED_TEST(CorrelatorTest, ScratchForFewSourcesChangesNoBit) {
  const auto problem = random_problem({2, 20, 300, 2, 2});
  for (const auto& path : correlator_paths(problem)) {
    CorrelatorOptions options = path.options;
    const Values usual = this->correlate(problem, options);
    options.most_sources = 300;
    EXPECT_EQ(this->correlate(problem, options), usual) << path.name;
    options.most_sources = 50;
    EXPECT_LE(relative_l2_error(this->correlate(problem, options), usual), this->tolerance) << path.name;
  }
  EXPECT_LT(TestFixture::Plan::scratch_bytes(JonesKind::matrix, 20, {.most_sources = 300}), Index{1} << 20);
}

TYPED_TEST(CorrelatorTest, ScratchIsAsStatedAndCallsAllocateNothing) {
  const auto problem = random_problem({2, 20, 50, 2, 2});
  const auto vis = this->zeros(problem, 190);
  const typename TestFixture::Arrays arrays(problem);
  const ProfilingLog log;
  typename TestFixture::Plan plan({}, JonesKind::matrix, 20);
  const auto planned = log.bytes_allocated();
  EXPECT_NEAR(planned, plan.scratch_bytes(JonesKind::matrix, 20), 1024) << "Kokkos adds a header to each array";
  arrays.cross_correlate(plan, vis);
  Kokkos::fence();
  EXPECT_EQ(log.bytes_allocated(), planned);
  EXPECT_THAT(log.kernels(), testing::Each(testing::StartsWith("fringekit::Correlator::")));
  EXPECT_FALSE(log.kernels().empty());
  EXPECT_LT(plan.scratch_bytes(JonesKind::matrix, 2048), Index{1} << 30);
}

}  // namespace
}  // namespace fringekit::test
