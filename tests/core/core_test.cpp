#include <gmock/gmock.h>

#include <set>

#include "core/bessel.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/core/math.hpp"
#include "support/backends.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

using Host = Kokkos::DefaultHostExecutionSpace;

static_assert(std::is_same_v<RealOf<const Complex<float>>, float>);
static_assert(std::is_same_v<RealOf<IntegerComplex<std::int32_t>>, double>);
static_assert(std::is_same_v<ComplexOf<std::int8_t>, IntegerComplex<std::int8_t>>);
static_assert(std::is_same_v<ComplexOf<std::complex<double>>, Complex<double>>);
static_assert(std::is_same_v<StoredOf<Complex<double>>, std::complex<double>>);
static_assert(sizeof(StoredOf<IntegerComplex<std::int16_t>>) == sizeof(IntegerComplex<std::int16_t>));
static_assert(JonesView<MatrixJones<const float, Host>, Host> && JonesView<ScalarJones<double, Host>, Host>);
static_assert(VisibilityView<Kokkos::View<Complex<float>* [2][2], Kokkos::LayoutRight, Kokkos::HostSpace>, Host>);
static_assert(BeamCubeView<BeamCube<float, Host>, Host> && GridView<Grid<double, Host>, Host>);
static_assert(!GridView<Kokkos::View<Complex<float>**, Kokkos::LayoutLeft, Kokkos::HostSpace>, Host>);
static_assert(!JonesView<Array<float**, Host>, Host> && !VisibilityView<Grid<float, Host>, Host> &&
              !GridView<int, Host>);

constexpr int functions = 12;

template <class Real, class Exec>
std::vector<double> evaluate(const std::vector<double>& arguments) {
  const auto in = to_device<Real*, Exec>(arguments, arguments.size());
  const Array<Real**, Exec> out("out", arguments.size(), functions);
  Kokkos::parallel_for(
      detail::Range<Exec>(0, in.size()), KOKKOS_LAMBDA(Index k) {
        const Real x = in(k), size = math::abs(x);
        const Real values[functions] = {size,
                                        math::floor(x),
                                        math::min(x, Real{1}),
                                        math::max(x, Real{1}),
                                        math::sqrt(size),
                                        math::rsqrt(size),
                                        math::sin(x),
                                        math::sincos(x).cos,
                                        math::sincospi(x).sin,
                                        math::sincospi(x).cos,
                                        math::make_complex(size, x).imag(),
                                        math::phasor<Real>(x + 1e6).imag()};
        for (int f = 0; f < functions; ++f) out(k, f) = values[f];
      });
  return to_host<double>(out);
}

template <class Backend>
class MathTest : public testing::Test {};

TYPED_TEST_SUITE(MathTest, Backends);

TYPED_TEST(MathTest, MatchesLongDoubleToAFewUlps) {
  using Real = typename TypeParam::Real;
  std::vector<double> arguments{1000.125, -65536.75};
  for (int k = -700; k < 700; ++k) arguments.push_back((k + 0.5) / 128);
  const auto got = evaluate<Real, typename TypeParam::Exec>(arguments);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const long double x = arguments[k], half_turn = std::acos(-1.0L), angle = half_turn * std::fmod(x, 2.0L);
    const long double expected[functions] = {std::abs(x),
                                             std::floor(x),
                                             std::min(x, 1.0L),
                                             std::max(x, 1.0L),
                                             std::sqrt(std::abs(x)),
                                             1 / std::sqrt(std::abs(x)),
                                             std::sin(x),
                                             std::cos(x),
                                             std::sin(angle),
                                             std::cos(angle),
                                             x,
                                             std::sin(2 * angle)};
    for (int f = 0; f < functions; ++f) {
      const double limit = 2 * std::numeric_limits<Real>::epsilon() * std::max(1.0L, std::abs(expected[f]));
      ASSERT_NEAR(got[k * functions + f], expected[f], limit) << "function " << f << " of " << arguments[k];
    }
  }
}

TYPED_TEST(MathTest, SinCosPiIsExactAtQuarterTurns) {
  const auto got = evaluate<typename TypeParam::Real, typename TypeParam::Exec>({1e6 + 0.5, -3});
  EXPECT_THAT((std::vector{got[8], got[9], got[functions + 8], got[functions + 9]}), testing::ElementsAre(1, 0, 0, -1));
}

TEST(LaunchGrids, CoverEveryBlockOnce) {
  const LaunchGrid grid = launch_grid({33, 8, 5}, {16, 8, 2});
  std::set<std::tuple<Index, Index, Index>> blocks;
  for (Index rank = 0; rank < grid.size(); ++rank) {
    blocks.emplace(grid.block(rank).x, grid.block(rank).y, grid.block(rank).z);
  }
  EXPECT_EQ(blocks.size(), 9U);
  EXPECT_EQ(*blocks.rbegin(), std::tuple(2, 0, 2));
  EXPECT_EQ(launch_grid({0}, {32}).size(), 0);
  EXPECT_EQ(ceil_div(INT64_MAX, 2), Index{1} << 62);
}

TEST(LaunchGrids, RefuseWhatCannotBeLaunched) {
  EXPECT_THROW(launch_grid({-1}, {1}), InputError);
  EXPECT_THROW(launch_grid({1}, {1, 0}), InputError);
  EXPECT_THROW(launch_grid({1 << 20, 1 << 20, 1 << 30}, {1}), InputError);
}

TEST(Bessel, TheHostsTableAgreesWithTheCLibrary) {
  for (int k = -100; k < 14'000; ++k) EXPECT_NEAR(detail::tabulated_bessel_j1(0.00997 * k), ::j1(0.00997 * k), 1e-15);
  // An Airy beam divides by the argument.
  for (const double x : {1e-8, 1e-4, 0.06, 0.07}) EXPECT_NEAR(detail::tabulated_bessel_j1(x) / x, ::j1(x) / x, 1e-15);
}

}  // namespace
}  // namespace fringekit::test
