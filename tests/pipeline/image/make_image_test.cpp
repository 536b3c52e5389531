#include <gmock/gmock.h>

#include <limits>

#include "fringekit/astro/frame.hpp"
#include "fringekit/astro/projection.hpp"
#include "operators/imaging/beam_fit.hpp"
#include "pipeline/image/point_observation.hpp"
#include "support/profiling.hpp"
#include "support/warnings.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using enum Correlation;

constexpr double arcsec = pi / 648000;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double tolerance = 1e-4;
constexpr std::int64_t side = 48;
constexpr std::int64_t at_source = 31 * side + 12;

/// 198 rows, by default of 3 channels.
PointObservation small_observation(int channels = 3) { return {12, 3, channels, {side, 2 * arcsec}, 31, 12}; }

double every_sample(std::int64_t, std::int64_t) { return 1; }

ImageResult image_of(PointObservation& source, const RunOptions& options = {}) {
  return make_image(source, source.settings, options);
}

std::vector<double> plane_of(const SkyImage& image, std::int64_t plane) {
  const auto first = image.pixels.begin() + plane * image.width * image.height;
  return {first, first + image.width * image.height};
}

void expect_refused(PointObservation& source, const char* text, const RunOptions& options = {}) {
  EXPECT_THAT([&] { image_of(source, options); }, testing::ThrowsMessage<InputError>(HasSubstr(text)));
}

TEST(MakeImage, ReadsAPointsFluxInTheCornerOfAWideField) {
  for (const bool w_projection : {false, true}) {
    PointObservation source(27, 4, 8, {256, 150 * arcsec}, 251, 3);
    for (double& hz : source.head.frequency_hz) hz /= 50;
    source.settings.w_projection = w_projection;
    const ImageResult result = image_of(source);
    EXPECT_NEAR(result.image.pixels.at(251 * 256 + 3) / source.flux_jy, 1, w_projection ? 0.01 : tolerance);
    EXPECT_EQ(result.samples_used, 351 * 4 * 8);
  }
}

TEST(MakeImage, MatchesTheDirectSumAndDescribesTheImage) {
  PointObservation source = small_observation();
  std::reverse(source.rows.begin(), source.rows.end());
  std::reverse(source.head.frequency_hz.begin(), source.head.frequency_hz.end());
  const auto exact = source.exact_image(source.samples(every_sample));
  for (const FloatWidth precision : {FloatWidth::single_precision, FloatWidth::double_precision}) {
    source.settings.tolerance = precision == FloatWidth::single_precision ? 1e-5 : 1e-11;
    const CapturedWarnings warnings;
    const SkyImage image = image_of(source, {precision, 1 << 28, {}}).image;
    EXPECT_LE(relative_l2_error(image.pixels, exact), source.settings.tolerance);
    EXPECT_EQ(image.precision, precision);
    EXPECT_EQ(std::pair(image.width, image.height), std::pair(side, side));
    EXPECT_EQ(image.pixel_rad, 2 * arcsec);
    EXPECT_EQ(image.centre.dec_rad, -1.1);
    EXPECT_NEAR(image.frequency_hz, 816e6, 1);
    EXPECT_NEAR(image.bandwidth_hz, 544e6, 1);
    EXPECT_NEAR(image.start.fraction, 0.25 - 4.0 / 86400, 1e-12);
    EXPECT_EQ(image.telescope, "spiral");
    EXPECT_THAT(warnings.lines(), testing::IsEmpty());
  }
}

TEST(MakeImage, WeighsTheImageAndItsPsfAlikeFromTheLesserOfBothHands) {
  PointObservation source = small_observation();
  const auto xx_weight = [](std::int64_t row) { return row % 11 == 10 ? 64.0F : 0.125F; };
  const auto yy_weight = [](std::int64_t channel) { return channel == 0 ? 32.0F : 0.5F; };
  source.edit = [&](std::int64_t row, std::int64_t channel, Correlation correlation, Stored& stored) {
    stored.weight = correlation == xx ? xx_weight(row) : correlation == yy ? yy_weight(channel) : 0;
  };
  const Samples samples =
      source.samples([&](auto row, auto channel) { return std::min(xx_weight(row), yy_weight(channel)); });
  Samples point = samples;
  point.vis.assign(point.vis.size(), 1);
  source.settings.psf = true;
  const std::vector<Weighting> cases{{}, {WeightScheme::uniform}, {WeightScheme::briggs, -0.5, 9 * arcsec, 500, 2e4}};
  for (const Weighting& weighting : cases) {
    source.settings.weighting = weighting;
    for (const bool w_projection : {false, true}) {
      source.settings.w_projection = w_projection;
      const ImageResult result = image_of(source);
      const double bound = w_projection ? 0.02 : tolerance;
      EXPECT_LE(relative_l2_error(result.image.pixels, source.exact_image(samples)), bound);
      EXPECT_LE(relative_l2_error(result.psf.value_or(SkyImage{}).pixels, source.exact_image(point)), bound);
    }
  }
}

TEST(MakeImage, LeavesOutFlagsAutoCorrelationsAndWhatIsNotFiniteOrOffTheGrid) {
  PointObservation source = small_observation();
  source.rows[0].antenna2 = source.rows[0].antenna1;
  source.rows[1].uvw_m[2] = not_a_number;
  source.rows[4].uvw_m = {1e5, 0, 1e12};
  source.rows[5].uvw_m = {0, -3e4, 0};
  source.edit = [](std::int64_t row, std::int64_t channel, Correlation correlation, Stored& stored) {
    if (row == 0) stored.vis = 1e9;
    if (row == 2 && correlation == xx) stored.vis = not_a_number;
    if (row == 3) stored = {1e9, 0, false};
    if (correlation == xy || (channel == 1 && correlation == yy)) stored = {not_a_number, 1, true};
  };
  const auto exact = source.exact_image(source.samples([](auto row, auto channel) { return row > 5 && channel != 1; }));
  for (const bool w_projection : {false, true}) {
    source.settings.w_projection = w_projection;
    const CapturedWarnings warnings;
    const ImageResult result = image_of(source);
    EXPECT_LE(relative_l2_error(result.image.pixels, exact), w_projection ? 0.01 : tolerance);
    EXPECT_EQ(result.samples_used, 192 * 2);
    EXPECT_EQ(result.samples_off_grid, 2 * 2);
    EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("4 unflagged samples")));
  }
}

TEST(MakeImage, TakesStokesIFromOneHandOrTwo) {
  const std::vector<std::pair<std::vector<Correlation>, double>> cases{
      {{ll, rl, rr}, 1}, {{q, i}, 1}, {{xy, yy}, 0.75}, {{rr}, 1.0625}};
  for (const auto& [correlations, share] : cases) {
    PointObservation source = small_observation();
    source.head.correlations = correlations;
    const CapturedWarnings warnings;
    const SkyImage image = image_of(source).image;
    EXPECT_NEAR(image.pixels[at_source] / source.flux_jy, share, tolerance);
    EXPECT_THAT(image.stokes, ElementsAre(share == 1 ? i : correlations.back()));
    EXPECT_EQ(warnings.lines().size(), share == 1 ? 0U : 1U);
  }
}

TEST(MakeImage, GivesTheSkysPolarisationFromAnyFeedsAtAnyAngle) {
  const std::vector<std::vector<Correlation>> orders{{yx, xx, yy, xy}, {ll, rr, rl, lr}};
  const std::vector<std::pair<PolarisationFrame, const char*>> frames{
      {PolarisationFrame::sky, "not removed: "},
      {PolarisationFrame::unknown, "taken to be the sky's"},
      {PolarisationFrame::feed_angles, "not removed, only the feed angles"},
      {PolarisationFrame::feeds, "are removed"}};
  for (const std::vector<Correlation>& correlations : orders) {
    for (const auto& frame : frames) {
      PointObservation source = small_observation(1);
      std::vector<Antenna>& antennas = source.head.telescope.antennas;
      for (std::size_t k = 0; k < antennas.size(); ++k) antennas[k].feed_angle_rad = 0.3 * static_cast<double>(k % 4);
      source.head.correlations = correlations;
      source.head.polarisation_frame = frame.first;
      source.feed_angle_rad = [&](std::int32_t antenna, const JulianDate& time) {
        if (frame.first == PolarisationFrame::sky || frame.first == PolarisationFrame::unknown) return 0.0;
        if (frame.first == PolarisationFrame::feed_angles) return antennas[antenna].feed_angle_rad;
        const ObserverFrame observer(time, {}, source.head.telescope.centre_itrf_m);
        const Direction centre{5.1, -1.1};
        return antennas[antenna].feed_angle_rad + observer.parallactic_angle_rad(centre, antennas[antenna].itrf_m) -
               observer.apparent_centre(centre).frame_angle_rad;
      };
      const std::vector<std::vector<Correlation>> choices{{i, q, u, v}, {i}, {u}};
      for (const std::vector<Correlation>& stokes : choices) {
        source.settings.stokes = stokes;
        const SkyImage image = image_of(source).image;
        EXPECT_THAT(image.history, Contains(HasSubstr(frame.second)));
        for (std::size_t plane = 0; plane < stokes.size(); ++plane) {
          EXPECT_NEAR(image.pixels.at(plane * side * side + at_source) / source.flux_jy,
                      source.stokes_share[static_cast<int>(stokes[plane]) % 4], tolerance);
        }
      }
    }
  }
}

TEST(MakeImage, TurnsEachContinentsFeedsWithTheirOwnMount) {
  PointObservation source = small_observation(1);
  std::vector<Antenna>& antennas = source.head.telescope.antennas;
  constexpr std::array mounts{Mount::alt_azimuth, Mount::nasmyth_right, Mount::nasmyth_left};
  for (int k = 0; k < std::ssize(antennas); ++k) {
    antennas[k].itrf_m = to_itrf({0.37 + 0.2 * k, -0.9 + 0.05 * k, 0});
    antennas[k].mount = mounts[k % 3];
  }
  source.head.polarisation_frame = PolarisationFrame::feeds;
  source.feed_angle_rad = [&](std::int32_t index, const JulianDate& time) {
    const ObserverFrame observer(time, {}, antennas[index].itrf_m);
    const Direction centre = *source.head.phase_centre;
    return observer.parallactic_angle_rad(centre) - observer.apparent_centre(centre).frame_angle_rad +
           std::array{0, 1, -1}[index % 3] * observer.horizontal(centre).altitude_rad;
  };
  source.settings.stokes = {i, q, u, v};
  const SkyImage image = image_of(source).image;
  for (int plane = 0; plane < 4; ++plane) {
    EXPECT_NEAR(plane_of(image, plane)[at_source] / source.flux_jy, source.stokes_share[plane], tolerance);
  }

  source.settings.stokes = {i};
  antennas[3].mount = Mount::unknown;
  expect_refused(source, "of no known kind");
  antennas[3].mount = Mount::alt_azimuth;
  source.head.correlations = {xx, yy};
  expect_refused(source, "needs all four correlations");
}

TEST(MakeImage, TurnsTheFeedsAsTheyLieAtThePointing) {
  PointObservation source = small_observation(1);
  source.head.polarisation_frame = PolarisationFrame::feeds;
  source.head.pointing = Direction{5.1 + 0.05, -1.1};
  source.feed_angle_rad = [&](std::int32_t antenna, const JulianDate& time) {
    const ObserverFrame observer(time, {}, source.head.telescope.antennas[antenna].itrf_m);
    return observer.parallactic_angle_rad(*source.head.pointing) -
           observer.apparent_centre(*source.head.pointing).frame_angle_rad;
  };
  source.settings.stokes = {u};
  EXPECT_NEAR(image_of(source).image.pixels[at_source] / source.flux_jy, source.stokes_share[2], tolerance);
}

TEST(MakeImage, JoinsOnlyWindowsThatMeanTheSame) {
  const auto joined = [](const auto& change) {
    PointObservation first = small_observation(), second = small_observation();
    change(first.head, second.head);
    return make_image({&first, &second}, first.settings).image;
  };
  const auto refused = [&](const char* text, const auto& change) {
    EXPECT_THAT([&] { joined(change); }, testing::ThrowsMessage<InputError>(HasSubstr(text)));
  };
  refused("TOPOCENT and LSRK", [](auto&, auto& second) { second.spectral_frame = "LSRK"; });
  refused("Jy and uncalib", [](auto&, auto& second) { second.unit = "uncalib"; });
  refused("one parallel hand", [](auto&, auto& second) { second.correlations = {xx}; });
  const SkyImage image = joined([](auto& first, auto& second) {
    first.spectral_frame = second.spectral_frame = "BARYCENT";
    first.correlations = {xx};
    second.correlations = {yy};
  });
  EXPECT_EQ(image.spectral_frame, "BARYCENT");
  EXPECT_THAT(image.stokes, ElementsAre(i));
  EXPECT_NEAR(image.pixels[at_source] / PointObservation::flux_jy, 1, tolerance);
}

TEST(MakeImage, JoinsWindowsIntoOnePlaneOrACube) {
  // In steps of 50 MHz from 600: 3, 2, 1, 0 in the first window, and 3, 5, 6 in the second.
  PointObservation first = small_observation(4), second(9, 2, 3, first.settings, 20, 25);
  first.head.frequency_hz = {750e6, 700e6, 650e6, 600e6};
  second.head.frequency_hz = {750e6, 850e6, 900e6};
  second.head.correlations = {rr, ll};
  first.settings.weighting.scheme = WeightScheme::briggs;
  first.settings.stokes = {i, v};
  const auto exact = [&](double lowest_hz, double highest_hz, bool both) {
    const auto within = [=](const PointObservation& source) {
      return [=, hz = source.head.frequency_hz](auto, auto k) { return hz[k] >= lowest_hz && hz[k] <= highest_hz; };
    };
    return first.exact_image(first.samples(within(first), both ? second.samples(within(second)) : Samples{}));
  };
  ImageSettings settings = first.settings;
  EXPECT_LE(relative_l2_error(plane_of(make_image({&first, &second}, settings).image, 0), exact(0, 1e9, true)),
            tolerance);

  settings.channels_per_plane = 1;
  const CapturedWarnings warnings;
  first.samples_read = 0;
  const SkyImage cube = make_image({&first, &second}, settings).image;
  EXPECT_EQ(first.samples_read, 198 * 4) << "the planes share one reading";
  ASSERT_EQ(cube.channels, 7);
  EXPECT_NEAR(cube.frequency_hz, 600e6, 1);
  EXPECT_NEAR(cube.bandwidth_hz, 50e6, 1);
  for (const int plane : {0, 3, 6}) {
    const double hz = 600e6 + 50e6 * plane;
    EXPECT_LE(relative_l2_error(plane_of(cube, plane), exact(hz, hz, true)), tolerance);
  }
  EXPECT_NEAR(plane_of(cube, 7 + 1)[at_source] / first.flux_jy, first.stokes_share[3], tolerance);
  EXPECT_TRUE(std::isnan(plane_of(cube, 4)[0]));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("1 of the cube's 7 planes")));
  EXPECT_GT(cube.beams.at(0).major_rad, 1.05 * cube.beams.at(2).major_rad);

  settings.channels_per_plane = 2;
  settings.min_frequency_hz = 650e6;
  settings.max_frequency_hz = 800e6;
  const SkyImage binned = make_image(first, settings).image;
  ASSERT_EQ(binned.channels, 2);
  EXPECT_NEAR(binned.frequency_hz, 675e6, 1);
  EXPECT_LE(relative_l2_error(plane_of(binned, 0), exact(650e6, 700e6, false)), tolerance);
  EXPECT_LE(relative_l2_error(plane_of(binned, 1), exact(750e6, 750e6, false)), tolerance);
}

TEST(MakeImage, PhasesADriftScanToTheZenithAtMidTime) {
  PointObservation source = small_observation();
  source.head.phase_centre.reset();
  source.settings.pixel_rad = 1 * arcsec;
  const Vector3 site = source.head.telescope.centre_itrf_m;
  const Direction centre = image_of(source).image.centre;
  EXPECT_NEAR(ObserverFrame(source.rows[66].time, {}, site).horizontal(centre).altitude_rad, pi / 2, 1e-10);

  // The rows' uvw now stand for east, north and up.
  const Direction star{centre.ra_rad + 15 * arcsec / std::cos(centre.dec_rad), centre.dec_rad + 9 * arcsec};
  source.edit = [&](std::int64_t row, std::int64_t channel, Correlation, Stored& stored) {
    const Vector3 towards = ObserverFrame(source.rows[row].time, {}, site).apparent_enu(unit_vector(star));
    const double per_m = source.head.frequency_hz[channel] / light_speed_m_per_s;
    stored.vis = std::polar(1.0, 2 * pi * per_m * dot(source.rows[row].uvw_m, towards));
  };
  const SkyImage image = image_of(source).image;
  EXPECT_NEAR(image.pixels[(24 + 9) * side + 24 - 15], 1, tolerance);
  EXPECT_THAT(image.history, Contains(HasSubstr("zenith")));
}

TEST(MakeImage, WeighsEquallyWhereNoWeightIsPositive) {
  PointObservation source = small_observation();
  source.settings.weighting.scheme = WeightScheme::uniform;
  source.edit = [](std::int64_t, std::int64_t, Correlation, Stored& stored) { stored.weight = 0; };
  const CapturedWarnings warnings;
  EXPECT_LE(relative_l2_error(image_of(source).image.pixels, source.exact_image(source.samples(every_sample))),
            tolerance);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("weighted equally")));

  // A weight in a channel that is not imaged shows that the zeros are meant.
  source.edit = [](std::int64_t, std::int64_t channel, Correlation, Stored& stored) { stored.weight = channel == 2; };
  source.settings.max_frequency_hz = source.head.frequency_hz[1];
  expect_refused(source, "a weight above 0");
}

TEST(MakeImage, TakesWeightsAndVisibilitiesOfAnySize) {
  const std::vector<std::pair<float, double>> scales{
      {1e36F, 1}, {1e-42F, 1}, {1e-30F, 1e-15}, {1, 5e37}, {1e20F, 1e20}};
  for (const auto& scale : scales) {
    for (const WeightScheme scheme : {WeightScheme::natural, WeightScheme::briggs}) {
      PointObservation source = small_observation(1);
      source.settings.weighting.scheme = scheme;
      source.edit = [&](std::int64_t row, std::int64_t, Correlation, Stored& stored) {
        stored.vis *= scale.second;
        stored.weight = scale.first * static_cast<float>(row % 4 - 1);
      };
      const auto exact = source.exact_image(source.samples([](auto row, auto) { return row % 4 - 1.0; }));
      SkyImage image = image_of(source).image;
      for (double& pixel : image.pixels) pixel /= scale.second;
      EXPECT_LE(relative_l2_error(image.pixels, exact), tolerance) << scale.first << " " << scale.second;
      EXPECT_EQ(image.precision, FloatWidth::single_precision);
    }
  }
  PointObservation source = small_observation(1);
  source.head.precision = FloatWidth::double_precision;
  source.edit = [](std::int64_t row, std::int64_t, Correlation, Stored& stored) {
    if (row == 0) stored.vis = 1e60;
  };
  expect_refused(source, "--precision double");
}

TEST(MakeImage, KeepsToTheMemoryLimitWithTheSameImage) {
  struct Case {
    int windows;
    std::int64_t channels_per_plane;
    bool w_projection;
  };
  for (const Case& each : {Case{1, 0, false}, Case{2, 0, false}, Case{1, 1, false}, Case{2, 6, true}}) {
    PointObservation source(6, 150, 9, {32, 2 * arcsec}, 21, 12), other(5, 40, 9, source.settings, 9, 9);
    std::vector<VisibilitySource*> windows{&source, &other};
    windows.resize(each.windows);
    ImageSettings settings = source.settings;
    settings.weighting.scheme = WeightScheme::briggs;
    settings.stokes = {i, q};
    settings.channels_per_plane = each.channels_per_plane;
    settings.w_projection = each.w_projection;
    settings.tolerance = 1e-9;
    RunOptions options{FloatWidth::double_precision, 1 << 30, {}};
    const ImageResult whole = make_image(windows, settings, options);
    EXPECT_EQ(source.samples_read, 15 * 150 * 9);

    std::vector<double> progress;
    options.progress = [&](double fraction) { progress.push_back(fraction); };
    options.max_memory_bytes = plan_image(windows, settings, options).least_memory_bytes;
    source.largest_read = 0;
    const ProfilingLog allocations;
    const ImageResult streamed = make_image(windows, settings, options);
    const std::int64_t host_bytes = source.largest_read * 4 * 21 + 8 * std::ssize(streamed.image.pixels);
    EXPECT_LE(allocations.peak_bytes() + host_bytes, options.max_memory_bytes);
    EXPECT_LE(source.largest_read, 4096);
    EXPECT_LE(relative_l2_error(streamed.image.pixels, whole.image.pixels), 2e-9);
    EXPECT_EQ(streamed.samples_used, whole.samples_used);
    ASSERT_GT(progress.size(), 12U);
    EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
    EXPECT_NEAR(progress[progress.size() - 2], 0.99, 1e-9);
    EXPECT_EQ(progress.back(), 1);

    --options.max_memory_bytes;
    EXPECT_THAT([&] { make_image(windows, settings, options); },
                testing::ThrowsMessage<InputError>(HasSubstr("the memory limit is")));
  }
}

TEST(PlanImage, ProposesPixelsForTheLongestBaselineAndAFieldForTheDish) {
  PointObservation source = small_observation();
  for (VisibilityRow& row : source.rows) row.uvw_m = {30, 40, 0};
  source.rows[7].uvw_m = {-600, 800, 5};
  source.head.frequency_hz = {light_speed_m_per_s, 2 * light_speed_m_per_s, 5 * light_speed_m_per_s};
  const auto plan = [&](const ImageSettings& settings) { return plan_image({&source}, settings); };
  // A quarter of 1 / 5000 rad is 10.3 arcsec, and 1.2 m over 13.5 m is 1833 pixels of 10.
  EXPECT_NEAR(plan({}).pixel_rad / arcsec, 10, 1e-9);
  EXPECT_EQ(plan({}).size, 1856);
  EXPECT_EQ(plan({0, arcsec}).size, 4096);
  EXPECT_EQ(plan({0, 0.03}).size, 32) << "a radian at most";
  EXPECT_NEAR(plan({64, 0, {WeightScheme::natural, 0, 0, 0, 2000}}).pixel_rad / arcsec, 25, 1e-9);
}

TEST(BeamFit, RecoversAGaussianAndIgnoresWhatLiesBeyondItsLobe) {
  for (const SynthesisedBeam& beam : {SynthesisedBeam{9, 4, 0.5}, SynthesisedBeam{2.2, 1.6, -1.2}}) {
    std::vector<double> psf;
    for (int y = -16; y < 16; ++y) {
      for (int x = -16; x < 16; ++x) {
        const std::complex<double> turned = std::complex<double>(y, -x) * std::polar(1.0, -beam.position_angle_rad);
        const double radius = 2 * std::hypot(turned.real() / beam.major_rad, turned.imag() / beam.minor_rad);
        psf.push_back(radius > 2.5 ? 0.9 : std::exp2(-radius * radius));
      }
    }
    const SynthesisedBeam fitted = detail::fit_beam(psf, 32, 1);
    EXPECT_NEAR(fitted.major_rad, beam.major_rad, 1e-9);
    EXPECT_NEAR(fitted.minor_rad, beam.minor_rad, 1e-9);
    EXPECT_NEAR(fitted.position_angle_rad, beam.position_angle_rad, 1e-9);
  }
}

TEST(MakeImage, HasNoBeamForOneBaseline) {
  PointObservation source(2, 1, 1, {side, 2 * arcsec}, 31, 12);
  const CapturedWarnings warnings;
  EXPECT_EQ(image_of(source).image.beams.at(0).major_rad, 0);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("no beam")));
}

TEST(MakeImage, RefusesWhatItCannotImageBeforeReadingVisibilities) {
  const auto refused_unread = [](const char* text, const std::function<void(PointObservation&)>& change) {
    PointObservation source = small_observation();
    change(source);
    expect_refused(source, text, {FloatWidth::single_precision, std::int64_t{2} << 30, {}});
    EXPECT_EQ(source.largest_read, 0) << text;
  };
  refused_unread("no visibilities", [](auto& source) { source.head.rows = 0; });
  refused_unread("auto-correlation", [](auto& source) {
    for (VisibilityRow& row : source.rows) row.antenna2 = row.antenna1;
  });
  refused_unread("no Stokes I", [](auto& source) { source.head.correlations = {xy}; });
  refused_unread("'IQV'", [](auto& source) { source.settings.stokes = {i, q, v}; });
  refused_unread("with only XX, YY", [](auto& source) {
    source.head.correlations = {xx, yy};
    source.settings.stokes = {i, q};
    source.settings.polarisation_frame = PolarisationFrame::feeds;
  });
  refused_unread("channel 1 has a frequency", [](auto& source) { source.head.frequency_hz[1] = 0; });
  refused_unread("no channel lies", [](auto& source) { source.settings.min_frequency_hz = 2e9; });
  refused_unread("evenly spaced", [](auto& source) {
    source.head.frequency_hz[1] += 2e7;
    source.settings.channels_per_plane = 1;
  });
  refused_unread("the image size is 47", [](auto& source) { source.settings.size = 47; });
  refused_unread("past the horizon", [](auto& source) { source.settings.pixel_rad = 0.1; });
  refused_unread("past the horizon", [](auto& source) { source.settings = {0, 0.8}; });
  refused_unread("tolerance", [](auto& source) { source.settings.tolerance = 1e-9; });
  refused_unread("of memory", [](auto& source) { source.settings = {16'384, arcsec}; });
  refused_unread("this machine", [](auto& source) { source.settings = {std::int64_t{1} << 40, 1e-14}; });
  refused_unread("with W-projection", [](auto& source) {
    source.rows[0].uvw_m[2] = 1e9;
    source.settings.w_projection = true;
  });
}

TEST(MakeImage, RefusesToMakeAnImageOfNothing) {
  PointObservation source = small_observation();
  source.edit = [](std::int64_t, std::int64_t, Correlation, Stored& stored) { stored.flagged = true; };
  expect_refused(source, "every sample is flagged");
  source.edit = [](std::int64_t, std::int64_t, Correlation, Stored& stored) { stored.vis = not_a_number; };
  expect_refused(source, "is finite");
  source.edit = {};
  for (VisibilityRow& row : source.rows) row.uvw_m[0] = 1e6;
  expect_refused(source, "all 594 samples fall off the uv grid");
  source.settings.weighting.max_uv = 1e5;
  expect_refused(source, "all 594 samples lie outside the uv range");
}

}  // namespace
}  // namespace fringekit::test
