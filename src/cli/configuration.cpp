#include "cli/configuration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <set>

#include "cli/quantities.hpp"
#include "cli/settings.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/layout.hpp"
#include "fringekit/io/sky.hpp"

namespace fringekit::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

std::vector<std::string> known_keys() {
  return {"telescope.layout",
          "telescope.longitude_deg",
          "telescope.latitude_deg",
          "telescope.height_m",
          "telescope.offset_axes",
          "sky.files",
          "sky.position_angle_from",
          "observation.ra_deg",
          "observation.dec_deg",
          "observation.start",
          "observation.integration_s",
          "observation.times",
          "observation.first_frequency_hz",
          "observation.channel_width_hz",
          "observation.channels",
          "observation.smearing",
          "observation.autocorrelations",
          "observation.ut1_minus_utc_s",
          "observation.polar_x_arcsec",
          "observation.polar_y_arcsec",
          "beam.type",
          "beam.fwhm_deg",
          "beam.reference_frequency_hz",
          "beam.file",
          "noise.sefd_jy",
          "noise.seed",
          "run.precision"};
}

constexpr double tiny = std::numeric_limits<double>::min();
constexpr double huge = std::numeric_limits<double>::max();
constexpr std::int64_t most_times_or_channels = 1'000'000;

constexpr Range longitude{-360, 360, "degrees from -360 to 360"};
constexpr Range latitude{-90, 90, "degrees from -90 to 90"};
constexpr Range frequency{tiny, huge, "a frequency in Hz, above 0"};

EarthOrientation read_earth(const Settings& settings) {
  constexpr Range polar_motion{-2, 2, "arcseconds from -2 to 2"};
  const auto or_zero = [&](const char* key, const Range& range) {
    return settings.has(key) ? settings.number(key, range) : 0;
  };
  return {or_zero("observation.ut1_minus_utc_s", {-1, 1, "seconds from -1 to 1"}),
          or_zero("observation.polar_x_arcsec", polar_motion) * arcsecond,
          or_zero("observation.polar_y_arcsec", polar_motion) * arcsecond};
}

Observation read_observation(const Settings& settings) {
  Observation observation;
  const double ra_deg = settings.number("observation.ra_deg", longitude);
  observation.phase_centre = {(ra_deg < 0 ? ra_deg + 360 : ra_deg) * degree,
                              settings.number("observation.dec_deg", latitude) * degree};
  observation.start = settings.time("observation.start");
  observation.integration_s = settings.number("observation.integration_s", {tiny, huge, "a time in seconds, above 0"});
  observation.times = settings.integer("observation.times", 1, most_times_or_channels);
  observation.first_frequency_hz = settings.number("observation.first_frequency_hz", frequency);
  observation.channels = settings.integer("observation.channels", 1, most_times_or_channels);

  const std::string width_key = "observation.channel_width_hz";
  const double width_hz = observation.channel_width_hz = settings.number(width_key, {-huge, huge, "a width in Hz"});
  if (width_hz == 0 || observation.first_frequency_hz + static_cast<double>(observation.channels - 1) * width_hz <= 0) {
    throw InputError(fmt::format("{}: {} is {}; expected a width other than 0 that keeps every channel above 0 Hz",
                                 settings.where(width_key), width_key, width_hz));
  }

  if (settings.has("observation.smearing")) observation.smearing = settings.boolean("observation.smearing");
  if (settings.has("observation.autocorrelations")) {
    observation.autocorrelations = settings.boolean("observation.autocorrelations");
  }
  observation.earth = read_earth(settings);
  return observation;
}

std::optional<Noise> read_noise(const Settings& settings) {
  if (!settings.has("noise")) return std::nullopt;
  Noise noise{settings.number("noise.sefd_jy", {0, huge, "a flux density in Jy, 0 or more"})};
  if (settings.has("noise.seed")) noise.seed = settings.integer("noise.seed", 0, INT64_MAX);
  return noise;
}

Beam read_beam(const Settings& settings, Paths& inputs) {
  if (!settings.has("beam")) return NoBeam{};
  const std::string_view type = settings.choice("beam.type", {"none", "gaussian", "cube"});
  // Not an error, so that --set can switch the type.
  for (const auto& [key, its_type] :
       {std::pair{"beam.fwhm_deg", "gaussian"}, {"beam.reference_frequency_hz", "gaussian"}, {"beam.file", "cube"}}) {
    if (settings.has(key) && type != its_type) {
      detail::warn(fmt::format(R"({}: {} is ignored, because beam.type is "{}")", settings.where(key), key, type));
    }
  }
  if (type == "cube") return read_beam_cube(inputs.emplace_back(settings.path("beam.file")));
  if (type == "none") return NoBeam{};
  return GaussianBeam{settings.number("beam.fwhm_deg", {tiny, huge, "a width in degrees, above 0"}) * degree,
                      settings.number("beam.reference_frequency_hz", frequency)};
}

Telescope read_telescope(const Settings& settings, Paths& inputs) {
  LayoutOptions options;
  if (settings.has("telescope.longitude_deg") || settings.has("telescope.latitude_deg") ||
      settings.has("telescope.height_m")) {
    options.site = {settings.number("telescope.longitude_deg", longitude) * degree,
                    settings.number("telescope.latitude_deg", latitude) * degree,
                    settings.number("telescope.height_m", {-1e4, 1e4, "metres from -10000 to 10000"})};
  }
  if (settings.has("telescope.offset_axes")) {
    const bool local = settings.choice("telescope.offset_axes", {"east_north_up", "earth_centred"}) == "east_north_up";
    options.offset_axes = local ? OffsetAxes::east_north_up : OffsetAxes::earth_centred;
  }
  return read_layout(inputs.emplace_back(settings.path("telescope.layout")), options);
}

Sky read_skies(const Settings& settings, Paths& inputs) {
  std::optional<bool> north_at_source;
  if (settings.has("sky.position_angle_from")) {
    north_at_source = settings.choice("sky.position_angle_from", {"source", "phase_centre"}) == "source";
  }
  Sky sky;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& path : settings.paths("sky.files")) {
    Sky part = read_sky(inputs.emplace_back(path));
    if (!seen.insert(canonical(path)).second) {
      detail::warn(fmt::format("{}: {} is listed again, so its sources count again", settings.where("sky.files"),
                               path.string()));
    }
    if (sky.sources.empty()) {
      sky = std::move(part);
    } else {
      std::ranges::move(part.sources, std::back_inserter(sky.sources));
    }
  }
  if (north_at_source) {
    for (Source& source : sky.sources) source.shape.north_at_source = *north_at_source;
  }
  return sky;
}

}  // namespace

Configuration read_configuration(const std::filesystem::path& path, const std::vector<std::string>& assignments) {
  if (path.extension() == ".ini") {
    throw InputError(fmt::format("{}: OSKAR settings are not supported; expected a TOML file", path.string()));
  }
  const Settings settings(path, assignments, known_keys());
  Configuration configuration;
  configuration.inputs = {path};
  if (settings.has("run.precision") && settings.choice("run.precision", {"single", "double"}) == "double") {
    configuration.precision = FloatWidth::double_precision;
  }
  // The quickest first.
  Simulation& simulation = configuration.simulation;
  simulation.observation = read_observation(settings);
  simulation.noise = read_noise(settings);
  simulation.telescope = read_telescope(settings, configuration.inputs);
  simulation.beams = {read_beam(settings, configuration.inputs)};
  simulation.sky = read_skies(settings, configuration.inputs);
  simulation.history = settings.to_toml();
  return configuration;
}

}  // namespace fringekit::cli
