// Simulates an observation, subtracts a bright source and images what is left. The visibilities stay in device memory.

#include <cmath>
#include <cstdio>
#include <fringekit/model.hpp>
#include <fringekit/pipeline.hpp>
#include <fringekit/stream/device.hpp>
#include <string>

namespace fk = fringekit;

namespace {

constexpr double degree = fk::pi / 180;

fk::Source point(const fk::Direction& direction, double flux_jy) {
  fk::Source source;
  source.direction = direction;
  source.stokes_jy = {flux_jy, 0, 0, 0};
  return source;
}

fk::Simulation small_observation() {
  fk::Simulation simulation;
  const fk::Geodetic site{21.44 * degree, -30.71 * degree, 1050};
  simulation.telescope.centre_itrf_m = fk::to_itrf(site);
  for (int k = 0; k < 12; ++k) {
    const fk::Vector3 east_north_up_m{100 * k * std::cos(2.4 * k), 100 * k * std::sin(2.4 * k), 0};
    simulation.telescope.antennas.push_back({std::to_string(k), fk::enu_to_itrf(site, east_north_up_m)});
  }
  // The centre, the start, the length and number of the integrations, and the first, width and number of the channels.
  simulation.observation = {{0, -70 * degree}, {2460000.5, 0.5}, 60, 20, 1.4e9, 1e6, 8, true, false, {}};
  simulation.beams = {fk::AiryBeam{13.5, 0}};
  return simulation;
}

}  // namespace

int main() {
  const fk::Runtime runtime;
  fk::Simulation simulation = small_observation();
  const fk::Sky bright{{point({0, -69.9 * degree}, 100)}};
  simulation.sky.sources = {bright.sources.front(), point(simulation.observation.phase_centre, 0.5)};

  const Kokkos::DefaultExecutionSpace exec;  // Or an instance of your own, such as Kokkos::Cuda(stream).
  fk::RunOptions options;
  options.instance = fk::instance_of(exec);
  fk::DeviceVisibilities<float> data(exec, fk::simulation_header(simulation));

  fk::simulate(simulation, data.arrays, options);
  fk::predict(bright, data.arrays, fk::ColumnMode::subtract, fk::instrument_of(simulation), options);
  const fk::ImageResult residual = fk::make_image(data.arrays, {128, 10 * degree / 3600}, options);

  std::printf("the faint source is left, at %.4f Jy/beam\n", residual.peak);
  return std::abs(residual.peak - 0.5) < 1e-3 ? 0 : 1;
}
