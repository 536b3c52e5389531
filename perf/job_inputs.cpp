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

/// Every tenth source is a Gaussian, and the spectral indices run from -1.2 to -0.2.
Sky field_sky(int sources) {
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
    if (k % 10 != 0) continue;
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

}  // namespace

Simulation field_simulation(const FieldSize& size, bool with_beam) {
  constexpr Geodetic site{longitude_rad, latitude_rad, 0};
  Simulation simulation;
  simulation.telescope.centre_itrf_m = to_itrf(site);
  for (const Vector3& enu_m : field_layout(size)) {
    simulation.telescope.antennas.emplace_back().itrf_m = enu_to_itrf(site, enu_m);
  }
  simulation.sky = field_sky(size.sources);
  if (with_beam) simulation.beams = {GaussianBeam{beam_fwhm_deg * degree, reference_hz}};
  Observation& observation = simulation.observation;
  observation.start = to_julian_date({2024, 9, 21, 14, 0, 0});
  observation.smearing = false;
  observation.phase_centre = {0, declination_rad};
  observation.integration_s = duration_s / size.times;
  observation.times = size.times;
  observation.first_frequency_hz = first_channel_hz;
  observation.channel_width_hz = channel_width_hz;
  observation.channels = size.channels;
  return simulation;
}

void write_field(const FieldSize& size, const std::filesystem::path& folder) {
  write_sky(field_sky(size.sources), folder / "sky.txt");

  auto layout = fmt::output_file((folder / "layout.txt").string());
  layout.print("name,east,north,up,diameter\n");
  for (int dish = 0; const auto& [east, north, up] : field_layout(size)) {
    layout.print("A{},{:.6f},{:.6f},{:.6f},13.5\n", dish++, east, north, up);
  }

  const std::string configuration = fmt::format(
      "[telescope]\nlayout = \"layout.txt\"\nlongitude_deg = {:g}\nlatitude_deg = {:g}\nheight_m = 0\n"
      "[sky]\nfiles = [\"sky.txt\"]\n"
      "[observation]\nstart = 2024-09-21T14:00:00Z\nsmearing = false\nra_deg = 0\ndec_deg = {:g}\n"
      "integration_s = {}\ntimes = {}\nfirst_frequency_hz = {}\nchannel_width_hz = {}\nchannels = {}\n"
      "[noise]\nsefd_jy = 4.5e4\nseed = 1\n",
      longitude_rad / degree, latitude_rad / degree, declination_rad / degree, duration_s / size.times, size.times,
      first_channel_hz, channel_width_hz, size.channels);
  fmt::output_file((folder / "run.toml").string()).print("{}", configuration);
  fmt::output_file((folder / "beam.toml").string())
      .print("{}[beam]\ntype = \"gaussian\"\nfwhm_deg = {}\nreference_frequency_hz = {}\n", configuration,
             beam_fwhm_deg, reference_hz);
}

}  // namespace fringekit::perf
