#include "fringekit/random/quantise.hpp"
#include "support/backends.hpp"
#include "validation/random_states.hpp"

namespace fringekit::test {
namespace {

constexpr Index draws = 1 << 18;

template <class Real, class Exec>
std::vector<std::complex<double>> normal_pairs() {
  const auto states = seeded_states<Exec>({7}, draws);
  const Array<Complex<Real>*, Exec> pairs("pairs", draws);
  Kokkos::parallel_for(
      detail::Range<Exec>(0, draws), KOKKOS_LAMBDA(Index k) { pairs(k) = draw_normal_pair<Real>(states(k)); });
  return to_host<std::complex<double>>(pairs);
}

template <class Real, class Exec>
std::vector<double> dithered_levels(Real value) {
  const auto states = seeded_states<Exec>({8}, draws);
  const Array<int*, Exec> levels("levels", draws);
  Kokkos::parallel_for(
      detail::Range<Exec>(0, draws),
      KOKKOS_LAMBDA(Index k) { levels(k) = +quantise<4>(Complex<Real>(value, 0), states(k)).level.real; });
  return to_host<double>(levels);
}

template <class Value, class Term>
double mean(const std::vector<Value>& values, const Term& term) {
  double sum = 0;
  for (const Value& value : values) sum += term(value);
  return sum / static_cast<double>(values.size());
}

template <class Backend>
class RandomTest : public testing::Test {};

TYPED_TEST_SUITE(RandomTest, Backends);

TYPED_TEST(RandomTest, LargeArraysMatchJumpsByMatrix) {
  static const MatrixJumps jumps;
  constexpr std::uint64_t top = ~std::uint64_t{0};
  const RandomStreams cases[] = {
      {1}, {top, 12345, 64, 1000003}, {2, top - 70000, 1, top}, {3, 5, top / 3 + 11}, {4, 9, 0}};
  for (const RandomStreams& streams : cases) {
    for (const Index count : {0, 1, 16, 17, 257, 4097, 65537, 200003}) {
      const auto states = to_host<RandomState>(seeded_states<typename TypeParam::Exec>(streams, count));
      EXPECT_EQ(jumps.mismatches(streams, states), 0) << "seed " << streams.seed << ", " << count << " states";
    }
  }
}

TEST(RandomOffset, IsThatManyDraws) {
  RandomState stepped = make_random_state(5, 6);
  for (int k = 0; k < 1234; ++k) draw_bits(stepped);
  StateWords got, expected;
  append_words(make_random_state(5, 6, 1234), got);
  append_words(stepped, expected);
  EXPECT_EQ(got, expected);
}

// Each limit is five standard errors.
TYPED_TEST(RandomTest, NormalPairsHaveTheMomentsOfIndependentNormals) {
  const auto pairs = normal_pairs<typename TypeParam::Real, typename TypeParam::Exec>();
  const double limit = 5 / std::sqrt(draws);
  EXPECT_NEAR(mean(pairs, [](auto z) { return z.real(); }), 0, limit);
  EXPECT_NEAR(mean(pairs, [](auto z) { return z.imag(); }), 0, limit);
  EXPECT_NEAR(mean(pairs, [](auto z) { return z.real() * z.imag(); }), 0, limit);
  EXPECT_NEAR(mean(pairs, [](auto z) { return z.real() * z.real(); }), 1, limit * std::sqrt(2));
  EXPECT_NEAR(mean(pairs, [](auto z) { return std::pow(z.imag(), 4); }), 3, limit * std::sqrt(96));
}

TYPED_TEST(RandomTest, DitherMakesQuantisationUnbiased) {
  const auto levels = dithered_levels<typename TypeParam::Real, typename TypeParam::Exec>(2.25);
  EXPECT_NEAR(mean(levels, [](double level) { return level; }), 2.25, 5 * std::sqrt(0.25 * 0.75 / draws));
}

}  // namespace
}  // namespace fringekit::test
