#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "pipeline/simulate/fixtures.hpp"

namespace fringekit::test {
namespace {

/// Compares `values` with the row of the worked example's table that starts with `label`, to its last digit.
void expect_documented(const std::string& label, const std::vector<double>& values) {
  std::ifstream page(FRINGEKIT_CONVENTIONS_PAGE);
  std::string line;
  while (std::getline(page, line) && !line.starts_with("| " + label)) continue;
  ASSERT_FALSE(page.fail()) << "no row for " << label;
  const std::size_t first = line.find('`') + 1;
  std::istringstream numbers(line.substr(first, line.rfind('`') - first));
  for (const double value : values) {
    std::string shown;
    ASSERT_TRUE(numbers >> shown) << line;
    const auto decimals = static_cast<double>(shown.size() - shown.find('.') - 1);
    EXPECT_NEAR(value, std::stod(shown), 0.5 * std::pow(10, -decimals)) << line;
  }
}

TEST(Conventions, TheWorkedExampleIsWhatASimulationGives) {
  const Geodetic site{21.44 * degree, -30.71 * degree, 1050};
  Simulation simulation;
  simulation.telescope = {"pair", to_itrf(site), {{"0", to_itrf(site)}, {"1", enu_to_itrf(site, {1000, 0, 0})}}};
  Observation& observation = simulation.observation;
  observation.phase_centre = {210 * degree, -63 * degree};
  observation.start = to_julian_date({2024, 3, 1, 4, 0, 0});
  observation.integration_s = 8;
  observation.times = observation.channels = 1;
  observation.first_frequency_hz = 1e9;
  observation.channel_width_hz = 1e6;
  observation.smearing = false;
  Source& source = simulation.sky.sources.emplace_back();
  source.direction = {210.2 * degree, -62.9 * degree};
  source.stokes_jy = {1, 0.2, 0.1, 0.05};

  const Recording run = record(simulation, {});
  const auto [u, v, w] = run.rows.at(0).uvw_m;
  const auto [l, m, n] = direction_cosines(source.direction, observation.phase_centre);
  expect_documented("u, v, w", {u, v, w});
  expect_documented("l, m, n", {l, m, n - 1});
  expect_documented("phase", {(u * l + v * m + w * (n - 1)) * 1e9 / light_speed_m_per_s});
  int correlation = 0;
  for (const char* const label : {"XX", "XY", "YX", "YY"}) {
    const Sample sample = run.at(0, 0, correlation++);
    expect_documented(label, {sample.real(), sample.imag()});
  }
}

}  // namespace
}  // namespace fringekit::test
