// The pipeline takes plain host data, does the astrometry, and streams blocks to a sink. Its headers hold no Kokkos.
// This sink keeps nothing but the mean of Stokes I.

#include <cmath>
#include <cstdio>
#include <fringekit/model.hpp>
#include <fringekit/pipeline.hpp>

namespace fk = fringekit;

class MeanIntensity : public fk::VisibilitySink {
 public:
  void begin(const fk::VisibilityHeader& header) override { samples_ = header.rows * std::ssize(header.frequency_hz); }
  void write(const fk::VisibilityBlock<float>& block) override { add(block.vis); }
  void write(const fk::VisibilityBlock<double>& block) override { add(block.vis); }
  void finish() override {}

  double jansky() const { return sum_ / static_cast<double>(samples_); }

 private:
  template <class Samples>
  void add(const Samples& vis) {
    for (std::size_t xx = 0; xx < vis.size(); xx += 4) sum_ += (vis[xx] + vis[xx + 3]).real() / 2;
  }

  std::int64_t samples_ = 0;
  double sum_ = 0;
};

int main() {
  const fk::Runtime runtime;
  constexpr double degree = fk::pi / 180;

  fk::Simulation simulation;
  const fk::Geodetic site{21.44 * degree, -30.71 * degree, 1050};
  simulation.telescope.centre_itrf_m = fk::to_itrf(site);
  for (int k = 0; k < 12; ++k) {
    const fk::Vector3 east_north_up_m{100 * k * std::cos(2.4 * k), 100 * k * std::sin(2.4 * k), 0};
    simulation.telescope.antennas.push_back({std::to_string(k), fk::enu_to_itrf(site, east_north_up_m)});
  }

  fk::Observation& observation = simulation.observation;
  observation.phase_centre = {210 * degree, -63 * degree};
  observation.start = fk::to_julian_date({2024, 3, 1, 4, 0, 0});
  observation.integration_s = 8;
  observation.times = 30;
  observation.first_frequency_hz = 1.4e9;
  observation.channel_width_hz = 1e6;
  observation.channels = 16;

  fk::Source& source = simulation.sky.sources.emplace_back();
  source.direction = observation.phase_centre;
  source.stokes_jy = {2.5, 0, 0, 0};
  simulation.beams = {fk::GaussianBeam{1 * degree, 1.4e9}};
  simulation.noise = fk::Noise{.sefd_jy = 450, .seed = 1};

  MeanIntensity mean;
  const fk::SimulationSummary summary = fk::simulate(simulation, mean);
  std::printf("%ld rows average to %.4f Jy; expected 2.5\n", static_cast<long>(summary.rows), mean.jansky());
  return std::abs(mean.jansky() - 2.5) < 0.003 ? 0 : 1;
}
