#include "fringekit/imaging/cleaner.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "fringekit/core/constants.hpp"
#include "support/backends.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Pixels = std::vector<double>;

/// The transforms are padded beyond twice this size.
constexpr Index size = 44;
constexpr Index pixels = size * size;

/// A few dozen random baselines give high sidelobes everywhere. `stretch` stands for the band's frequency.
Pixels make_psf(double stretch) {
  constexpr int baselines = 60;
  std::mt19937 random(3);
  std::normal_distribution<double> normal(0, 0.09 * stretch);
  Pixels psf(4 * pixels);
  for (int baseline = 0; baseline < baselines; ++baseline) {
    const double u = normal(random), v = normal(random);
    for (Index k = 0; k < 4 * pixels; ++k) {
      const Index down = k / (2 * size) - size, across = k % (2 * size) - size;
      psf[k] += std::cos(2 * pi * (u * static_cast<double>(down) + v * static_cast<double>(across))) / baselines;
    }
  }
  return psf;
}

/// Adds one component's dirty image.
void add_psf(const Pixels& psf, Index centre, double flux, double* image) {
  for (Index k = 0; k < pixels; ++k) {
    image[k] += flux * psf[(k / size - centre / size + size) * 2 * size + k % size - centre % size + size];
  }
}

/// A sky in sub-bands, whose residuals are direct sums.
struct Field {
  explicit Field(std::vector<CleanBand> all) : bands(std::move(all)), sky(bands.size() * pixels) {
    for (const CleanBand& band : bands) psfs.push_back(make_psf(band.frequency_hz / bands.front().frequency_hz));
  }

  Pixels residual_of(const Pixels& model) const {
    Pixels residual(sky.size());
    for (Index k = 0; k < std::ssize(sky); ++k) {
      if (sky[k] != model[k]) add_psf(psfs[k / pixels], k % pixels, sky[k] - model[k], &residual[k / pixels * pixels]);
    }
    return residual;
  }

  std::vector<CleanBand> bands;
  std::vector<Pixels> psfs;
  Pixels sky;
};

struct Outcome {
  CleanState state;
  Pixels model;
  std::vector<CleanComponent> components;
};

struct Trial {
  CleanSettings settings;
  std::vector<int> mask{};
  BandJoining joining = BandJoining::mean;
  double model_error = 1;  ///< What the model is multiplied by when the residual is made.
};

template <class Param>
Outcome run(const Field& field, const Trial& trial) {
  using Real = typename Param::Real;
  using Exec = typename Param::Exec;
  const Index bands = std::ssize(field.bands);
  Cleaner<Real, Exec> cleaner(Exec{}, {size, bands, 2.5}, trial.settings);
  for (Index band = 0; band < bands; ++band)
    cleaner.set_psf(band, to_device<Real**, Exec>(field.psfs[band], 2 * size, 2 * size));
  cleaner.start(field.bands, to_device<std::uint8_t**, Exec>(trial.mask, std::ssize(trial.mask) / size, size),
                trial.joining);
  const auto model = to_device<Real***, Exec>(Pixels(field.sky.size()), bands, size, size);
  while (true) {
    Pixels taken = to_host<double>(model);
    for (double& pixel : taken) pixel *= trial.model_error;
    const auto residual = to_device<Real***, Exec>(field.residual_of(taken), bands, size, size);
    const CleanState state = cleaner.measure(residual);
    if (state.stop != CleanStop::not_yet) return {state, to_host<double>(model), cleaner.components()};
    cleaner.clean(residual, model);
  }
}

/// The weighted straight line through a value in each band.
Pixels fitted_line(const std::vector<CleanBand>& bands, Pixels values) {
  double total = 0, mean_x = 0, mean_y = 0, xx = 0, xy = 0;
  for (std::size_t k = 0; k < bands.size(); ++k) {
    total += bands[k].weight;
    mean_x += bands[k].weight * bands[k].frequency_hz;
    mean_y += bands[k].weight * values[k];
  }
  for (std::size_t k = 0; k < bands.size(); ++k) {
    xx += bands[k].weight * std::pow(bands[k].frequency_hz - mean_x / total, 2);
    xy += bands[k].weight * (bands[k].frequency_hz - mean_x / total) * values[k];
  }
  for (std::size_t k = 0; k < bands.size(); ++k)
    values[k] = mean_y / total + xy / xx * (bands[k].frequency_hz - mean_x / total);
  return values;
}

/// Hogbom's CLEAN, which searches and subtracts over the whole image at every step.
Pixels plain_clean(const Field& field, const Trial& trial) {
  const std::size_t bands = field.bands.size();
  Pixels model(field.sky.size()), residual = field.residual_of(model);
  for (Index step = 0; step < trial.settings.iterations; ++step) {
    Pixels joined(pixels), values(bands);
    for (Index k = 0; k < std::ssize(residual); ++k) {
      const double value = trial.joining == BandJoining::mean ? residual[k] : residual[k] * residual[k];
      if (trial.mask.empty() || trial.mask[k % pixels] != 0)
        joined[k % pixels] += field.bands[k / pixels].weight * value;
    }
    const Index peak =
        std::ranges::max_element(joined, {}, [](double value) { return std::abs(value); }) - joined.begin();
    for (std::size_t band = 0; band < bands; ++band)
      values[band] = field.bands[band].weight > 0 ? residual[band * pixels + peak] : 0;
    if (trial.settings.spectral_terms == 2) values = fitted_line(field.bands, values);
    for (std::size_t band = 0; band < bands; ++band) {
      model[band * pixels + peak] += trial.settings.gain * values[band];
      add_psf(field.psfs[band], peak, -trial.settings.gain * values[band], &residual[band * pixels]);
    }
  }
  return model;
}

Field crowded_field(std::vector<CleanBand> bands) {
  Field field(std::move(bands));
  std::mt19937 random(7);
  std::uniform_real_distribution<double> uniform(-0.4, 1);
  // Two sources lie in opposite corners, where only the outermost parts of the PSF join them.
  for (const Index centre : {Index{0}, pixels - 1, Index{415}, Index{777}, Index{779}, Index{1500}}) {
    for (std::size_t band = 0; band < field.bands.size(); ++band) field.sky[band * pixels + centre] = uniform(random);
  }
  return field;
}

const std::vector<CleanBand> one_band{{1, 1e9}};
const std::vector<CleanBand> six_bands{{2, 1e9}, {1, 1.1e9}, {0, 1.2e9}, {3, 1.3e9}, {0.5, 1.45e9}, {1, 1.5e9}};

template <class Param>
class Clean : public testing::Test {};
TYPED_TEST_SUITE(Clean, Backends);

TYPED_TEST(Clean, TakesAPointOnAPixelGeometrically) {
  Field field(one_band);
  field.sky[100] = 3;
  const Outcome outcome = run<TypeParam>(field, {{.iterations = 40, .threshold_jy = 0}});
  const double expected = 3 * (1 - std::pow(0.9, 40));
  EXPECT_EQ(outcome.state.stop, CleanStop::iterations);
  EXPECT_EQ(outcome.state.components, 40);
  EXPECT_NEAR(outcome.model[100], expected, by_precision<typename TypeParam::Real>(2e-6, 1e-13));
  EXPECT_NEAR(outcome.state.flux_jy, expected, 2e-6);
  EXPECT_EQ(std::ranges::count(outcome.model, 0.0), pixels - 1);
  ASSERT_EQ(outcome.components.size(), 1U);
  EXPECT_EQ(outcome.components.front().row * size + outcome.components.front().column, 100);
}

TYPED_TEST(Clean, TakesTheStepsOfAPlainSearchOfTheWholeImage) {
  const CleanSettings settings{.iterations = 120, .major_gain = 1, .threshold_jy = 0};
  CleanSettings with_line = settings;
  with_line.spectral_terms = 2;
  std::vector<int> mask(pixels, 1);
  std::fill_n(mask.begin() + 700, 78, 0);
  const std::vector<std::pair<std::vector<CleanBand>, Trial>> cases{
      {one_band, {settings}},
      {one_band, {settings, mask}},
      {six_bands, {settings}},
      {six_bands, {with_line}},
      {six_bands, {settings, {}, BandJoining::root_mean_square}}};
  for (const auto& [bands, trial] : cases) {
    const Field field = crowded_field(bands);
    EXPECT_THAT(run<TypeParam>(field, trial).model,
                testing::Pointwise(testing::DoubleNear(by_precision<typename TypeParam::Real>(1e-5, 1e-12)),
                                   plain_clean(field, trial)));
  }
}

TYPED_TEST(Clean, FindsPointsAndAGaussianWithSeveralScales) {
  for (const std::vector<CleanBand>& bands : {one_band, std::vector<CleanBand>{{1, 1e9}, {2, 1.2e9}}}) {
    Field field(bands);
    const double sigma = 3 * 10 / 16.0;
    for (Index k = 0; k < std::ssize(field.sky); ++k) {
      const Index down = k % pixels / size - 20, across = k % size - 25;
      field.sky[k] = 5 * std::exp(-static_cast<double>(down * down + across * across) / (2 * sigma * sigma)) /
                     (2 * pi * sigma * sigma);
      if (k % pixels == 200) field.sky[k] += 1;
    }
    const Outcome scales = run<TypeParam>(field, {{.threshold_jy = 0.01, .multiscale = true}});
    EXPECT_EQ(scales.state.stop, CleanStop::threshold);
    EXPECT_LE(std::abs(std::ranges::max(field.residual_of(scales.model), {}, [](double jy) { return std::abs(jy); })),
              0.02);
    EXPECT_NEAR(scales.state.flux_jy, 6, 0.06);
    EXPECT_NEAR(std::reduce(scales.model.begin(), scales.model.begin() + pixels), 6, 0.06);
    const CleanComponent strongest =
        std::ranges::max(scales.components, {}, [](const auto& each) { return each.flux_jy[0]; });
    EXPECT_EQ(std::pair(strongest.row, strongest.column), std::pair(Index{20}, Index{25}));
    EXPECT_NEAR(strongest.fwhm_pixels, 2.3548 * sigma, 1e-3);
  }
}

TYPED_TEST(Clean, EndsForAReasonWhateverItIsGiven) {
  const Field field = crowded_field(one_band);
  const auto stop_of = [](const Field& own, const Trial& trial) { return run<TypeParam>(own, trial).state.stop; };
  EXPECT_EQ(stop_of(field, {{}, std::vector<int>(pixels)}), CleanStop::empty_mask);
  EXPECT_EQ(stop_of(Field({{0, 1e9}}), {}), CleanStop::no_data);
  EXPECT_EQ(stop_of(Field(one_band), {}), CleanStop::threshold);
  EXPECT_EQ(stop_of(field, {{.threshold_jy = 0}}), CleanStop::accuracy);
  EXPECT_EQ(stop_of(field, {{.major_cycles = 2, .threshold_jy = 0}}), CleanStop::major_cycles);
  EXPECT_EQ(stop_of(field, {{.threshold_jy = 0, .should_stop = [] { return true; }}}), CleanStop::interrupted);
  EXPECT_EQ(stop_of(field, {.settings = {.threshold_jy = 0}, .model_error = 0}), CleanStop::stalled);
  for (const double error : {3.0, -0.2, std::nan("")}) {
    EXPECT_EQ(stop_of(field, {.settings = {.threshold_jy = 0}, .model_error = error}), CleanStop::diverged) << error;
  }
}

TYPED_TEST(Clean, RestoresWithATiltedBeamThatDoesNotWrap) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  Pixels model(pixels);
  model[2 * size + 41] = 2;
  const auto image = to_device<Real**, Exec>(Pixels(pixels, 0.5), size, size);
  Cleaner<Real, Exec>(Exec{}, {size}).restore(to_device<Real**, Exec>(model, size, size), {9, 3, 0.4}, image);
  const Pixels restored = to_host<double>(image);
  for (Index k = 0; k < pixels; ++k) {
    const Index down = k / size - 2, across = k % size - 41;
    const std::complex<double> turned = std::complex<double>(down, across) * std::polar(1.0, -0.4);
    const double expected = 0.5 + 2 * std::pow(16, -std::pow(turned.real() / 9, 2) - std::pow(turned.imag() / 3, 2));
    ASSERT_NEAR(restored[k], expected, by_precision<Real>(2e-6, 1e-14)) << k;
  }
}

TYPED_TEST(Clean, RefusesWhatMakesNoSense) {
  using Plan = Cleaner<typename TypeParam::Real, typename TypeParam::Exec>;
  const auto refuses = [](const CleanShape& shape, const CleanSettings& settings, const char* words) {
    EXPECT_THAT([&] { Plan::scratch_bytes(shape, settings); }, ThrowsMessage<InputError>(HasSubstr(words)));
  };
  refuses({45}, {}, "even number");
  refuses({size, 65}, {}, "sub-bands");
  refuses({size}, {.gain = 0}, "gain");
  refuses({size}, {.auto_mask = 2, .auto_threshold = 3}, "automatic mask");
  EXPECT_THAT([] { Plan({}, {size}).start({{}}); }, ThrowsMessage<InputError>(HasSubstr("no PSF")));
}

}  // namespace
}  // namespace fringekit::test
