#include "pipeline/simulate/fixtures.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <random>

namespace fringekit::test {
namespace {

class RunningKokkos : public testing::Environment {
 public:
  void SetUp() override { runtime_.emplace(); }
  void TearDown() override { runtime_.reset(); }

 private:
  std::optional<Runtime> runtime_;
};

[[maybe_unused]] const auto* const environment = testing::AddGlobalTestEnvironment(new RunningKokkos);

}  // namespace

RunOptions run_options(FloatWidth precision, std::int64_t max_memory_bytes) {
  RunOptions options;
  options.precision = precision;
  options.max_memory_bytes = max_memory_bytes;
  return options;
}

void Recording::begin(const VisibilityHeader& announced) {
  EXPECT_FALSE(begun);
  begun = true;
  header = announced;
  rows.resize(header.rows);
  writes_.resize(header.rows * header.frequency_hz.size());
  vis.resize(header.correlations.size() * writes_.size());
}

template <class Real>
void Recording::keep(const VisibilityBlock<Real>& block) {
  const BlockRange& range = block.range;
  ASSERT_TRUE(begun && !finished);
  ASSERT_EQ(sizeof(Real), by_width(header.precision, 4, 8));
  ASSERT_EQ(std::ssize(block.rows), range.rows);
  const auto size = std::ssize(header.correlations);
  ASSERT_EQ(std::ssize(block.vis), range.rows * range.channels * size);
  blocks.push_back(range);
  for (std::int64_t row = 0; row < range.rows; ++row) {
    rows.at(range.first_row + row) = block.rows[row];
    for (std::int64_t channel = 0; channel < range.channels; ++channel) {
      const auto place = (range.first_row + row) * header.frequency_hz.size() + range.first_channel + channel;
      ++writes_.at(place);
      std::copy_n(&block.vis[(row * range.channels + channel) * size], size, &vis[size * place]);
    }
  }
}

void Recording::write(const VisibilityBlock<float>& block) { keep(block); }

void Recording::write(const VisibilityBlock<double>& block) { keep(block); }

void Recording::finish() {
  EXPECT_EQ(std::count(writes_.begin(), writes_.end(), 1), std::ssize(writes_));
  finished = true;
}

Recording record(const Simulation& simulation, const RunOptions& options) {
  Recording recording;
  const SimulationSummary summary = simulate(simulation, recording, options);
  EXPECT_TRUE(recording.finished);
  EXPECT_EQ(summary.blocks, std::ssize(recording.blocks));
  return recording;
}

Simulation small_observation(int antennas) {
  const Geodetic site{21.44 * degree, -30.71 * degree, 1050};
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> offset_m(-2000, 2000);
  Simulation simulation;
  simulation.telescope.centre_itrf_m = to_itrf(site);
  for (int index = 0; index < antennas; ++index) {
    const Vector3 enu_m{offset_m(engine), offset_m(engine), offset_m(engine) / 100};
    simulation.telescope.antennas.push_back({std::to_string(index) + "a", enu_to_itrf(site, enu_m), 13.5});
  }
  Observation& observation = simulation.observation;
  observation.phase_centre = {210 * degree, -63 * degree};
  observation.start = to_julian_date({2024, 3, 1, 4, 0, 0});
  observation.integration_s = 60;
  observation.times = 3;
  observation.first_frequency_hz = 8e8;
  observation.channel_width_hz = 4e6;
  observation.channels = 4;
  observation.smearing = false;
  return simulation;
}

Source source_at(const Direction& centre, double l, double m) {
  const double n = std::sqrt(1 - l * l - m * m);
  Source source;
  source.name = "point";
  source.direction = {centre.ra_rad + std::atan2(l, n * std::cos(centre.dec_rad) - m * std::sin(centre.dec_rad)),
                      std::asin(m * std::cos(centre.dec_rad) + n * std::sin(centre.dec_rad))};
  source.stokes_jy = {1, 0, 0, 0};
  return source;
}

Sky random_sky(const Direction& centre, int sources, bool polarised) {
  std::mt19937 engine(2);
  const auto draw = [&] { return std::uniform_real_distribution<double>(-1, 1)(engine); };
  Sky sky;
  for (int index = 0; index < sources; ++index) {
    const double l = 0.02 * draw();
    Source& source = sky.sources.emplace_back(source_at(centre, l, 0.02 * draw()));
    source.stokes_jy[0] = 0.7 + draw();
    for (int k = 1; k < 4 && polarised; ++k) source.stokes_jy[k] = 0.3 * draw();
    source.spectrum = index % 2 == 0 ? SpectrumKind::logarithmic : SpectrumKind::ordinary;
    for (int term = 0; term < index % 5; ++term) source.spectral_terms.push_back(draw());
    if (!source.spectral_terms.empty()) source.reference_frequency_hz = 1e9 + 1e8 * draw();
    if (index % 3 == 1) source.shape = {(30 + 10 * draw()) * arcsecond, (10 + 10 * draw()) * arcsecond, pi * draw()};
  }
  return sky;
}

TabulatedBeam smooth_cube(int correlations) {
  TabulatedBeam cube{9, 7, correlations, {0.04, -0.04}, {-0.035, 0.045}, {7e8, 8.02e8, 8.1e8}, {}};
  for (int l = 0; l < cube.l_samples; ++l) {
    for (int m = 0; m < cube.m_samples; ++m) {
      for (int plane = 0; plane < 3; ++plane) {
        for (int k = 0; k < correlations; ++k) {
          cube.values.push_back(std::polar(0.6 + 0.3 * std::sin(0.5 * l + 0.3 * m * (k + 1) + 0.2 * plane),
                                           0.2 * l - 0.1 * m + 0.3 * plane + k));
        }
      }
    }
  }
  return cube;
}

StationLayout random_layout(int elements, double radius_m, unsigned seed) {
  std::mt19937 engine(seed);
  const auto draw = [&](double most) { return std::uniform_real_distribution<double>(-most, most)(engine); };
  StationLayout layout;
  for (int index = 0; index < elements; ++index) {
    layout.elements.push_back({{draw(radius_m), draw(radius_m), draw(radius_m / 10)},
                               {draw(0.02), draw(0.02), draw(0.02)},
                               {1 + draw(0.3), draw(0.3)},
                               draw(0.02),
                               {0.3, 0.4}});
  }
  return layout;
}

FieldBeam smooth_field() {
  FieldBeam field{24, 10, -0.1, 15 * degree, 0, 10 * degree, {7e8, 8.02e8, 8.1e8}, {}};
  for (int plane = 0; plane < 3; ++plane) {
    for (int row = 0; row < field.zenith_angles; ++row) {
      for (int column = 0; column < field.azimuths; ++column) {
        for (int k = 0; k < 4; ++k) {
          field.values.push_back(std::polar(1 + 0.5 * std::cos(0.4 * column + k + 0.2 * row), 0.3 * (plane + row + k)));
        }
      }
    }
  }
  return field;
}

CosineTaperBeam squinting_taper() {
  CosineTaperBeam taper{{8.03e8, 8.1e8}, {}};
  for (const double scale : {1.0, 0.9}) {
    const CosineTaperBeam::Lobe x{{0.001, -0.002 * scale}, {0.02 * scale, 0.025}};
    const CosineTaperBeam::Lobe y{{-0.003 * scale, 0.001}, {0.015, 0.018 * scale}};
    taper.lobes.push_back({x, y});
  }
  return taper;
}

}  // namespace fringekit::test
