#include "job_inputs.hpp"

#include <fmt/os.h>

#include <cmath>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/io/quantities.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

constexpr double arcsecond = degree / 3600;
constexpr double second_of_time = 15 * arcsecond;
constexpr double duration_s = 4 * 3600;
constexpr double sky_radius = 0.012;
constexpr double reference_hz = 1.3e9;
constexpr double first_channel_hz = 1.2e9;
constexpr double channel_width_hz = 4e6;
constexpr double beam_fwhm_deg = 1.1;

/// Rounds `value` to a whole number of `step`.
double rounded(double value, double step) { return std::round(value / step) * step; }

/// Every tenth source may be a Gaussian, and the spectral indices run from -1.2 to -0.2.
Sky field_sky(const FieldSize& size) {
  const int sources = size.sources;
  const DiscSky disc = disc_sky(sources, sky_radius);
  Sky sky{std::vector<Source>(sources)};
  for (int k = 0; k < sources; ++k) {
    Source& source = sky.sources[k];
    const auto [ra_rad, dec_rad] = disc.direction(k);
    source.direction = {rounded(ra_rad < 0 ? ra_rad + 2 * pi : ra_rad, 1e-6 * second_of_time),
                        rounded(dec_rad, 1e-6 * arcsecond)};
    source.stokes_jy[0] = std::stod(fmt::format("{:.7g}", disc.stokes[4 * k]));
    source.reference_frequency_hz = reference_hz;
    source.spectral_terms = {rounded(fraction(k, 29) - 1.2, 1e-4)};
    if (k % 10 != 0 || !size.has_gaussians) continue;
    source.shape = {rounded(disc.ellipse[3 * k], 1e-4 * arcsecond), rounded(disc.ellipse[3 * k + 1], 1e-4 * arcsecond),
                    rounded(disc.ellipse[3 * k + 2], 1e-4 * degree)};
  }
  return sky;
}

void write_sky(const Sky& sky, const std::filesystem::path& path) {
  auto file = fmt::output_file(path.string());
  file.print(
      "Format = Name, Type, Ra, Dec, I, SpectralIndex, LogarithmicSI, ReferenceFrequency='{:.1f}', MajorAxis, "
      "MinorAxis, Orientation\n",
      reference_hz);
  for (std::size_t k = 0; k < sky.sources.size(); ++k) {
    const Source& source = sky.sources[k];
    const Ellipse& shape = source.shape;
    const bool point = shape.major_rad == 0;
    file.print("s{},{},{},{},{:.7g},[{:.4f}],true,,{}\n", k, point ? "POINT" : "GAUSSIAN",
               detail::sexagesimal_text(source.direction.ra_rad / second_of_time, ':', 6),
               detail::sexagesimal_text(source.direction.dec_rad / arcsecond, '.', 6), source.stokes_jy[0],
               source.spectral_terms[0],
               point ? ",,"
                     : fmt::format("{:.4f},{:.4f},{:.4f}", shape.major_rad / arcsecond, shape.minor_rad / arcsecond,
                                   shape.position_angle_rad / degree));
  }
}

/// East, north and up in metres, to a micrometre.
std::vector<Vector3> field_layout(const FieldSize& size) {
  const std::vector<double> xyz = spiral_array_xyz(size.dishes, size.radius_m);
  std::vector<Vector3> layout(size.dishes);
  for (int dish = 0; dish < size.dishes; ++dish) {
    const Vector3 enu_m = station_enu_m(xyz, dish);
    layout[dish] = {rounded(enu_m[0], 1e-6), rounded(enu_m[1], 1e-6), 0};
  }
  return layout;
}

void write_layout(const FieldSize& size, double diameter_m, const std::filesystem::path& folder) {
  auto layout = fmt::output_file((folder / "layout.txt").string());
  layout.print("name,east,north,up,diameter\n");
  for (int dish = 0; const auto& [east, north, up] : field_layout(size)) {
    layout.print("A{},{:.6f},{:.6f},{:.6f},{}\n", dish++, east, north, up, diameter_m);
  }
}

/// What the two observations share.
Simulation array_of(const FieldSize& size) {
  constexpr Geodetic site{longitude_rad, latitude_rad, 0};
  Simulation simulation;
  simulation.telescope.centre_itrf_m = to_itrf(site);
  for (const Vector3& enu_m : field_layout(size)) {
    simulation.telescope.antennas.emplace_back().itrf_m = enu_to_itrf(site, enu_m);
  }
  simulation.observation.start = to_julian_date({2024, 9, 21, 14, 0, 0});
  simulation.observation.smearing = false;
  simulation.observation.times = size.times;
  simulation.observation.channels = size.channels;
  return simulation;
}

/// The same as a configuration, which ends within its table of the observation.
std::string start_of_configuration(const FieldSize& size) {
  return fmt::format(
      "[telescope]\nlayout = \"layout.txt\"\nlongitude_deg = {:g}\nlatitude_deg = {:g}\nheight_m = 0\n"
      "[sky]\nfiles = [\"sky.txt\"]\n"
      "[observation]\nstart = 2024-09-21T14:00:00Z\nsmearing = false\ntimes = {}\nchannels = {}\n",
      longitude_rad / degree, latitude_rad / degree, size.times, size.channels);
}

}  // namespace

Simulation field_simulation(const FieldSize& size, bool with_beam) {
  Simulation simulation = array_of(size);
  simulation.sky = field_sky(size);
  if (with_beam) simulation.beams = {GaussianBeam{beam_fwhm_deg * degree, reference_hz}};
  Observation& observation = simulation.observation;
  observation.phase_centre = {0, declination_rad};
  observation.integration_s = duration_s / size.times;
  observation.first_frequency_hz = first_channel_hz;
  observation.channel_width_hz = channel_width_hz;
  return simulation;
}

void write_field(const FieldSize& size, const std::filesystem::path& folder) {
  write_field_sky(size, folder);
  write_layout(size, 13.5, folder);

  const std::string configuration = fmt::format(
      "{}ra_deg = 0\ndec_deg = {:g}\nintegration_s = {}\nfirst_frequency_hz = {}\nchannel_width_hz = {}\n"
      "[noise]\nsefd_jy = 4.5e4\nseed = 1\n",
      start_of_configuration(size), declination_rad / degree, duration_s / size.times, first_channel_hz,
      channel_width_hz);
  fmt::output_file((folder / "run.toml").string()).print("{}", configuration);
  fmt::output_file((folder / "beam.toml").string())
      .print("{}[beam]\ntype = \"gaussian\"\nfwhm_deg = {}\nreference_frequency_hz = {}\n", configuration,
             beam_fwhm_deg, reference_hz);
}

void write_field_sky(const FieldSize& size, const std::filesystem::path& folder) {
  write_sky(field_sky(size), folder / "sky.txt");
}

Simulation drift_simulation(const FieldSize& size) {
  Simulation simulation = array_of(size);
  simulation.beams = {AiryBeam{14, 0}};
  simulation.observation.drift = true;
  simulation.observation.integration_s = 10;
  simulation.observation.first_frequency_hz = 1e8;
  simulation.observation.channel_width_hz = 1e6;
  simulation.sky.sources.resize(size.sources);
  for (int k = 0; Source & source : simulation.sky.sources) {
    constexpr double golden_angle_deg = 137.50776405003785;
    source.direction = {rounded(std::fmod(k * golden_angle_deg, 360), 1e-8) * degree,
                        rounded(std::asin((2.0 * k + 1) / size.sources - 1), 1e-8 * degree)};
    source.stokes_jy[0] = rounded(0.5 + fraction(k++, 5), 1e-6);
    source.reference_frequency_hz = 1.5e8;
    source.spectral_terms = {-0.7};
  }
  return simulation;
}

void write_drift(const FieldSize& size, const std::filesystem::path& folder) {
  const Simulation simulation = drift_simulation(size);
  auto sky = fmt::output_file((folder / "sky.txt").string());
  for (const Source& source : simulation.sky.sources) {
    sky.print("{:.8f} {:.8f} {:.6f} 0 0 0 {:.1f} {}\n", source.direction.ra_rad / degree,
              source.direction.dec_rad / degree, source.stokes_jy[0], source.reference_frequency_hz,
              source.spectral_terms[0]);
  }
  write_layout(size, std::get<AiryBeam>(simulation.beams.front()).diameter_m, folder);
  const Observation& observation = simulation.observation;
  fmt::output_file((folder / "run.toml").string())
      .print(
          "{}mode = \"drift\"\nintegration_s = {}\nfirst_frequency_hz = {}\nchannel_width_hz = {}\n[beam]\ntype = "
          "\"airy\"\n",
          start_of_configuration(size), observation.integration_s, observation.first_frequency_hz,
          observation.channel_width_hz);
}

}  // namespace fringekit::perf
