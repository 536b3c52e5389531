#include "observations.hpp"

#include <fitsio.h>
#include <fmt/os.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <future>

#include "fringekit/io/visibilities.hpp"
#include "validation/direct_sum.hpp"
#include "validation/effects.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

constexpr Geodetic site{longitude_rad, latitude_rad, 0};

/// Every tenth source is a Gaussian.
Sky sky_of(const ObservationSize& work) {
  const DiscSky disc = disc_sky(work.sources, work.sky_radius);
  Sky sky{std::vector<Source>(work.sources)};
  for (int k = 0; k < work.sources; ++k) {
    Source& source = sky.sources[k];
    source.direction = disc.direction(k);
    std::copy_n(&disc.stokes[4 * k], 4, source.stokes_jy.begin());
    source.reference_frequency_hz = work.frequency_hz;
    source.spectral_terms = {-0.7};
    if (k % 10 == 0) source.shape = {disc.ellipse[3 * k], disc.ellipse[3 * k + 1], disc.ellipse[3 * k + 2], true};
  }
  return sky;
}

constexpr int highest_degree = 20;

TecCube screen_of(const ObservationSize& work) { return test::rippled_screen(512, 300, work.times); }

NumericalElement element_of(const ObservationSize& work) {
  return {{work.frequency_hz}, {test::seeded_waves(highest_degree, 1)}, {test::seeded_waves(highest_degree, 2)}};
}

/// Each element of a station points its own way, within a quarter turn so that they do not cancel.
double feed_angle_deg(const ObservationSize& work, int element) {
  return work.effect == Effect::turned_dipoles ? 90.0 * (element * 37 % work.elements) / work.elements : 0;
}

void write_screen(const TecCube& cube, const std::filesystem::path& path) {
  int status = 0;
  fitsfile* file = nullptr;
  std::array<long, 3> shape{cube.columns, cube.rows, cube.planes};
  fits_create_diskfile(&file, path.c_str(), &status);
  fits_create_img(file, DOUBLE_IMG, 3, shape.data(), &status);
  fits_write_key_dbl(file, "CDELT1", cube.pixel_m, 6, "[m]", &status);
  fits_write_key_dbl(file, "CDELT3", cube.interval_s, 6, "[s]", &status);
  for (std::int64_t plane = 0; plane < cube.planes; ++plane) {
    std::vector<double> values = cube.read_plane(plane);
    fits_write_img_dbl(file, 0, 1 + plane * std::ssize(values), std::ssize(values), values.data(), &status);
  }
  fits_close_file(file, &status);
  if (status != 0) throw std::runtime_error(path.string() + " cannot be written");
}

void write_waves(const SphericalWaves& waves, char feed, double frequency_hz, const std::filesystem::path& folder) {
  for (const int part : {0, 1, 2, 3}) {
    const auto name = fmt::format("element_pattern_spherical_wave_{}_{}_{}_0_{}.txt", feed, part < 2 ? "te" : "tm",
                                  part % 2 == 0 ? "re" : "im", frequency_hz / 1e6);
    auto file = fmt::output_file((folder / name).string());
    auto next = (part < 2 ? waves.te : waves.tm).begin();
    for (int degree = 1; degree <= highest_degree; ++degree) {
      std::vector<double> line(2 * highest_degree + 1);
      for (int k = 0; k <= 2 * degree; ++k, ++next) line[k] = part % 2 == 0 ? next->real() : next->imag();
      file.print("{}\n", fmt::join(line, " "));
    }
  }
}

void write_telescope(const ObservationSize& work, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  fmt::output_file((folder / "position.txt").string()).print("116.76 -26.8\n");
  auto layout = fmt::output_file((folder / "layout.txt").string());
  const std::vector<double> xyz = spiral_array_xyz(work.stations, work.radius_m);
  for (int station = 0; station < work.stations; ++station) {
    const Vector3 enu_m = station_enu_m(xyz, station);
    layout.print("{} {} 0\n", enu_m[0], enu_m[1]);
    if (station > 0 && work.elements == 0) continue;
    const std::filesystem::path own = folder / fmt::format("station{:03}", station);
    std::filesystem::create_directory(own);
    auto elements = fmt::output_file((own / "layout.txt").string());
    for (const auto place : sunflower_station(station, std::max(work.elements, 1))) {
      elements.print("{} {}\n", place.real(), place.imag());
    }
    if (work.effect != Effect::turned_dipoles) continue;
    auto angles = fmt::output_file((own / "feed_angle.txt").string());
    for (int element = 0; element < work.elements; ++element) angles.print("{}\n", feed_angle_deg(work, element));
  }
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "fringekit_perf_XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Simulation simulation_of(const ObservationSize& work) {
  Simulation simulation;
  simulation.telescope.centre_itrf_m = to_itrf(site);
  const std::vector<double> xyz = spiral_array_xyz(work.stations, work.radius_m);
  const auto element = std::make_shared<const NumericalElement>(element_of(work));
  for (int station = 0; station < work.stations; ++station) {
    Antenna& antenna = simulation.telescope.antennas.emplace_back();
    antenna.itrf_m = enu_to_itrf(site, station_enu_m(xyz, station));
    if (work.elements == 0) continue;
    antenna.type = station;
    ApertureArray beam;
    for (const auto place : sunflower_station(station, work.elements)) {
      const double angle_rad = feed_angle_deg(work, static_cast<int>(beam.layout.elements.size())) * degree;
      beam.layout.elements.emplace_back(StationElement{{place.real(), place.imag(), 0}}).feed_angle_rad = {angle_rad,
                                                                                                           angle_rad};
    }
    if (work.effect == Effect::spherical_waves) beam.layout.patterns = {element};
    simulation.beams.emplace_back(beam);
  }
  if (work.elements == 0) simulation.beams = {OskarGaussianBeam{1.1 * degree, 1.4e9}};
  simulation.shared_horizon = work.elements == 0;
  if (work.effect == Effect::screen) simulation.ionosphere = Ionosphere{screen_of(work)};
  simulation.sky = sky_of(work);
  Observation& observation = simulation.observation;
  observation.conventions = Conventions::oskar;
  observation.phase_centre = {0, declination_rad};
  observation.start = to_julian_date({2024, 9, 21, 15, 0, 0});
  observation.integration_s = 8;
  observation.times = work.times;
  observation.first_frequency_hz = work.frequency_hz;
  observation.channel_width_hz = work.width_hz;
  observation.channels = work.channels;
  return simulation;
}

void write_observation(const ObservationSize& work, const std::filesystem::path& folder) {
  write_telescope(work, folder / "telescope.tm");
  if (work.effect == Effect::screen) write_screen(screen_of(work), folder / "screen.fits");
  if (work.effect == Effect::spherical_waves) {
    const NumericalElement element = element_of(work);
    write_waves(element.x[0], 'x', work.frequency_hz, folder / "telescope.tm");
    write_waves(element.y[0], 'y', work.frequency_hz, folder / "telescope.tm");
  }
  const char* const screen = work.effect == Effect::screen
                                 ? "ionosphere_screen_type=External\nexternal_tec_screen/input_fits_file=screen.fits\n"
                                 : "";
  auto sky = fmt::output_file((folder / "sky.osm").string());
  for (const Source& source : sky_of(work).sources) {
    const auto [i, q, u, v] = source.stokes_jy;
    sky.print("{} {} {} {} {} {} {} -0.7 0 {} {} {}\n", source.direction.ra_rad / degree,
              source.direction.dec_rad / degree, i, q, u, v, work.frequency_hz, source.shape.major_rad / degree * 3600,
              source.shape.minor_rad / degree * 3600, source.shape.position_angle_rad / degree);
  }
  const char* const beam = work.elements > 0 ? "station_type=Aperture array"
                                             : "station_type=Gaussian beam\nallow_station_beam_duplication=true\n"
                                               "gaussian_beam/fwhm_deg=1.1\ngaussian_beam/ref_freq_hz=1.4e9";
  fmt::output_file((folder / "oskar.ini").string())
      .print(
          "[General]\napp=oskar_sim_interferometer\n[sky]\noskar_sky_model/file=sky.osm\n"
          "[observation]\nphase_centre_ra_deg=0\nphase_centre_dec_deg=-45\nstart_frequency_hz={0}\nnum_channels={1}\n"
          "frequency_inc_hz={2}\nstart_time_utc=2024-09-21 15:00:00\nlength={3}\nnum_time_steps={4}\n"
          "[telescope]\ninput_directory=telescope.tm\n{5}\n{6}"
          "[interferometer]\nchannel_bandwidth_hz={2}\ntime_average_sec=8\noskar_vis_filename=out.vis\n",
          work.frequency_hz, work.channels, work.width_hz, 8 * work.times, work.times, beam, screen);
}

double sampled_error(const Simulation& simulation, const std::filesystem::path& path, const std::string& column) {
  constexpr std::int64_t samples = 12;
  const VisibilitySet set = open_visibilities(path, column);
  const auto& file = set.parts.front();
  const std::int64_t rows = file->header().rows;
  std::vector<test::Sample> got;
  std::vector<std::future<test::oracle::Matrix>> expected;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::int64_t row = (rows - 1) * sample / (samples - 1);
    const std::int64_t channel = sample * 101 % simulation.observation.channels;
    VisibilityBlock<double> block;
    file->read({row, 1, channel, 1}, block);
    got.insert(got.end(), block.vis.begin(), block.vis.end());
    expected.push_back(std::async(std::launch::async, [&, row, channel, pair = block.rows[0]] {
      const test::Integration integration(simulation, row / (rows / simulation.observation.times));
      return integration.visibility(pair.antenna1, pair.antenna2, channel);
    }));
  }

  double error = 0;
  double norm = 0;
  auto next = got.begin();
  for (auto& matrix : expected) {
    for (const test::Sample value : matrix.get()) {
      error += std::norm(*next++ - value);
      norm += std::norm(value);
    }
  }
  return std::sqrt(error / norm);
}

}  // namespace fringekit::perf
