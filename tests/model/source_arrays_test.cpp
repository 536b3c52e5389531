#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>
#include <stdexcept>

#include "fringekit/model/sky.hpp"
#include "model/parallel.hpp"
#include "model/sky_walk.hpp"

namespace fringekit::test {
namespace {

/// Every field of a source, with its numbers as bits so that NaNs and the sign of zero count.
auto bits_of(const Source& s) {
  std::vector<std::uint64_t> bits;
  const auto add = [&](std::initializer_list<double> values) {
    for (const double value : values) bits.push_back(std::bit_cast<std::uint64_t>(value));
  };
  add({s.direction.ra_rad, s.direction.dec_rad, s.stokes_jy[0], s.stokes_jy[1], s.stokes_jy[2], s.stokes_jy[3],
       s.reference_frequency_hz, s.rotation_measure_rad_per_m2, s.reference_wavelength_m.value_or(1), s.shape.major_rad,
       s.shape.minor_rad, s.shape.position_angle_rad});
  for (const double term : s.spectral_terms) add({term});
  for (const auto& [hz, jy, sigma_hz] : s.samples) add({hz, jy[0], jy[1], jy[2], jy[3], sigma_hz});
  return std::tuple(s.name, s.patch, s.spectrum, s.flat_stokes, s.shape.north_at_source,
                    s.reference_wavelength_m.has_value(), s.samples.size(), bits);
}

/// Makes sources that each differ from the one before in about one field of `steadiness`.
class RandomSources {
 public:
  RandomSources(unsigned seed, unsigned steadiness) : random_(seed), steadiness_(steadiness) {}

  std::vector<Source> make(std::size_t count) {
    std::vector<Source> sources;
    while (sources.size() < count) sources.push_back(next());
    return sources;
  }

 private:
  bool changes() { return random_() % steadiness_ == 0; }

  double number() {
    constexpr std::array<double, 6> special{0, 0, 0, -0.0, 1, NAN};
    return random_() % 2 == 0 ? special[random_() % special.size()] : std::bit_cast<double>(random_());
  }

  std::string text() {
    std::string made;
    for (std::size_t left = random_() % 14; left > 0; --left) made += "s_000123456789"[random_() % 15];
    return made;
  }

  const Source& next() {
    Source& s = source_;
    for (double* field : {&s.direction.ra_rad, &s.direction.dec_rad, &s.reference_frequency_hz, &s.shape.major_rad,
                          &s.shape.minor_rad, &s.shape.position_angle_rad, &s.rotation_measure_rad_per_m2}) {
      if (changes()) *field = number();
    }
    for (double& jy : s.stokes_jy) jy = changes() ? number() : jy;
    if (changes()) s.name = text();
    if (changes()) s.patch = text();
    if (changes()) s.spectrum = static_cast<SpectrumKind>(random_() % 7);
    if (changes()) s.flat_stokes = static_cast<FlatStokes>(random_() % 3);
    if (changes()) s.shape.north_at_source = !s.shape.north_at_source;
    if (changes()) s.reference_wavelength_m = s.reference_wavelength_m ? std::nullopt : std::optional(number());
    if (changes()) s.spectral_terms.resize(random_() % 4);
    for (double& term : s.spectral_terms) term = changes() ? number() : term;
    if (changes()) s.samples.resize(random_() % 4);
    for (FluxSample& sample : s.samples) {
      if (changes()) sample = {number(), {}, number()};
      sample.stokes_jy[random_() % 4] = number();
    }
    return s;
  }

  std::mt19937_64 random_;
  unsigned steadiness_;
  Source source_;
};

SourceArrays packed(std::span<const Source> sources) {
  SourceArrays arrays;
  for (const Source& source : sources) arrays.push_back(source);
  return arrays;
}

void expect_holds(const SourceArrays& arrays, const std::vector<Source>& expected) {
  ASSERT_EQ(arrays.size(), std::ssize(expected));
  Source got;
  for (std::int64_t k = 0; k < arrays.size(); ++k) {
    Source wanted = expected[k];
    arrays.get_named(k, got);
    ASSERT_EQ(bits_of(got), bits_of(wanted)) << "source " << k;
    wanted.name = wanted.patch = "";
    arrays.get(k, got);
    ASSERT_EQ(bits_of(got), bits_of(wanted)) << "source " << k;
  }
}

class Arrays : public testing::Test {
 protected:
  Arrays() { detail::set_worker_threads(4); }
  ~Arrays() override { detail::set_worker_threads(0); }
};

TEST_F(Arrays, GiveBackEveryBitOfAnySource) {
  for (const unsigned steadiness : {1, 3, 50, 5000}) {
    const std::vector<Source> sources = RandomSources(steadiness, steadiness).make(10'000);
    expect_holds(packed(sources), sources);
  }
}

TEST_F(Arrays, JoinPiecesOfAnySize) {
  const std::vector<Source> sources = RandomSources(1, 4).make(12'000);
  SourceArrays arrays;
  std::span<const Source> rest = sources;
  for (const std::size_t count : {0, 1, 1, 2, 0, 255, 4096, 4097, 300}) {
    arrays.append(packed(rest.first(count)));
    arrays.push_back(rest[count]);
    rest = rest.subspan(count + 1);
  }
  arrays.append(packed(rest));
  expect_holds(arrays, sources);
}

TEST_F(Arrays, CutAndChangeWithoutTouchingACopy) {
  const std::vector<Source> sources = RandomSources(2, 3000).make(40'000);
  const SourceArrays original = packed(sources);
  SourceArrays arrays = original;
  std::vector<Source> expected = sources;
  arrays.push_back(expected.emplace_back(sources[0]));

  const auto is_unwanted = [](const Source& source) { return source.shape.north_at_source; };
  const auto removed = static_cast<std::int64_t>(std::erase_if(expected, is_unwanted));
  ASSERT_TRUE(removed > 0 && !expected.empty());
  EXPECT_EQ(arrays.erase_if(is_unwanted), removed);
  expect_holds(arrays, expected);

  const auto change = [](Source& source) { source.patch += source.name; };
  std::ranges::for_each(expected, change);
  arrays.change_each(change);
  expect_holds(arrays, expected);
  expect_holds(original, sources);
}

TEST_F(Arrays, KeepTheNumbersThatTheyGaveToUnnamedSources) {
  std::vector<Source> sources(5000);
  sources[1].name = "own";
  SourceArrays later = packed(sources);
  later.number_unnamed();
  later.push_back({});
  Sky sky{{}, packed(std::span(sources).first(3))};
  sky.arrays.append(std::move(later));
  EXPECT_EQ(sky.named(5003).name, "");
  sky.arrays.number_unnamed();
  for (const auto& [index, name] : {std::pair{0, "1"}, {1, "own"}, {3, "1"}, {5002, "5000"}, {5003, "5004"}}) {
    EXPECT_EQ(sky.named(index).name, name);
  }
}

TEST_F(Arrays, TakeAtMost48BytesForAPointWithAnIndex) {
  constexpr int count = 50'000;
  std::mt19937 random(1);
  SourceArrays plain;
  SourceArrays shuffled;
  Source source;
  for (int k = 0; k < count; ++k) {
    source.name = std::string("s0c").append(std::to_string(k));
    source.direction = {k * 1e-5, k * -1e-5};
    source.stokes_jy[0] = k;
    source.reference_frequency_hz = 1.5e8;
    source.spectral_terms = {-1e-5 * k};
    plain.push_back(source);
    source.name = std::string("s").append(std::to_string(random() % 1'000'000));
    source.reference_frequency_hz += k;
    shuffled.push_back(source);
  }
  EXPECT_LE(plain.bytes(), 34 * count);
  EXPECT_LE(shuffled.bytes(), 48 * count);
}

TEST_F(Arrays, KeepASharedAxisOnceAndNoStokesParameterThatIsZero) {
  constexpr int count = 2 * 4096;
  constexpr int channels = 32;
  SourceArrays arrays;
  Source source;
  source.samples.resize(channels);
  for (int k = 0; k < count; ++k) {
    for (int c = 0; c < channels; ++c) source.samples[c] = {1e8 + 1e6 * c, {1.0 + k + c, 0, 0, 0}};
    arrays.push_back(source);
  }
  EXPECT_LE(arrays.bytes(), (25 + 8 * channels) * count);
}

TEST_F(Arrays, FollowASkysOwnSourcesInEveryWalk) {
  std::vector<Source> sources(50'000);
  for (int k = 0; k < std::ssize(sources); ++k) sources[k].stokes_jy[0] = k;
  Sky sky{{sources.begin(), sources.begin() + 7}, packed(std::span(sources).subspan(7))};
  expect_holds(packed(unpacked(sky).sources), sources);
  EXPECT_EQ(detail::count_sources(sky, [](const Source& source) { return source.stokes_jy[0] >= 5; }), 49'995);
  EXPECT_TRUE(detail::any_source(sky, [](const Source& source) { return source.stokes_jy[0] == 49'999; }));
  EXPECT_FALSE(detail::any_source(sky, [](const Source& source) { return source.stokes_jy[0] < 0; }));

  SkyCuts cuts;
  cuts.min_flux_jy = 2;
  cuts.max_flux_jy = 30'000;
  apply_cuts(sky, cuts);
  expect_holds(packed(unpacked(sky).sources), {sources.begin() + 3, sources.begin() + 30'001});
}

TEST_F(Arrays, RangesCoverEachItemOnceAndPassOnTheLowestFailure) {
  std::vector<int> visits(1003);
  detail::for_each_range(std::ssize(visits), 10, [&](std::int64_t first, std::int64_t end) {
    detail::for_each_range(end - first, 1, [&](std::int64_t k, std::int64_t /*end*/) { ++visits[first + k]; });
  });
  EXPECT_THAT(visits, testing::Each(1));

  // The lowest range that fails waits for a later one to fail first.
  std::atomic<bool> later_has_failed = false;
  const auto body = [&](std::int64_t first, std::int64_t /*end*/) {
    if (first < 50) return;
    if (first == 50) later_has_failed.wait(false);
    later_has_failed = true;
    later_has_failed.notify_all();
    throw std::runtime_error(std::to_string(first));
  };
  EXPECT_THAT([&] { detail::for_each_range(1000, 10, body); },
              testing::ThrowsMessage<std::runtime_error>(testing::StrEq("50")));
}

}  // namespace
}  // namespace fringekit::test
