// The section [sky] of OSKAR's settings.

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "fringekit/io/quantities.hpp"
#include "fringekit/io/sky.hpp"
#include "io/config/oskar_settings.hpp"
#include "io/sky/oskar_map.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::config {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

SkyCuts read_filter(const OskarIni& ini, const std::string& group, const Direction& centre) {
  constexpr Range flux{-infinity, infinity, "a flux in Jy, min or max"};
  const double outer_deg = ini.number(group + "filter/radius_outer_deg", separation);
  return {ini.number(group + "filter/flux_min", flux), ini.number(group + "filter/flux_max", flux), centre,
          ini.number(group + "filter/radius_inner_deg", separation) * degree,
          outer_deg < 180 ? outer_deg * degree : infinity};
}

/// Gives every source the group's shape, if it has one.
void extend_sources(const OskarIni& ini, const std::string& group, Sky& sky) {
  const Ellipse shape{ini.number(group + "extended_sources/fwhm_major", not_negative) * arcsecond,
                      ini.number(group + "extended_sources/fwhm_minor", not_negative) * arcsecond,
                      ini.number(group + "extended_sources/position_angle", longitude) * degree, true};
  if (shape.major_rad == 0 || shape.minor_rad == 0) return;
  sky.arrays.change_each([&](Source& source) { source.shape = shape; });
}

sky::OskarMapOptions read_map_options(const OskarIni& ini, const std::string& group) {
  sky::OskarMapOptions options;
  const std::string unit_key = group + "default_map_units";
  const std::optional<sky::MapUnit> unit = sky::parse_map_unit(ini.text(unit_key));
  if (!unit || !is_among(lower_case(ini.text(unit_key)), "jy/beam jy/pixel k mk")) {
    ini.refuse(unit_key, "'Jy/beam', 'Jy/pixel', 'K' or 'mK'");
  }
  options.default_unit = *unit;
  options.overrides_unit = ini.boolean(group + "override_map_units");
  options.spectral_index = ini.number(group + "spectral_index", any_number);
  options.min_peak_fraction = ini.number(group + "min_peak_fraction", any_number);
  options.min_value = ini.number(group + "min_abs_val", any_number);
  return options;
}

void add_maps(const OskarIni& ini, const std::string& group, const Direction& centre, Sky& sky, Paths& inputs) {
  const bool is_healpix = group == "sky/healpix_fits/";
  for (const std::filesystem::path& file : ini.paths(group + "file")) {
    sky::OskarMapOptions options = read_map_options(ini, group);
    if (is_healpix) options.frequency_hz = ini.frequency_hz(group + "freq_hz", not_negative);
    Sky map = sky::read_oskar_map(inputs.emplace_back(file), options);
    apply_cuts(map, read_filter(ini, group, centre));
    if (is_healpix) extend_sources(ini, group, map);
    sky.arrays.append(std::move(map.arrays));
  }
}

}  // namespace

Sky read_oskar_sky(const OskarIni& ini, const Direction& centre, Paths& inputs) {
  const std::string group = "sky/oskar_sky_model/";
  const Paths files = ini.paths(group + "file");
  append(inputs, files);
  SkyOptions options;
  options.cuts = read_filter(ini, group, centre);
  options.north_at_source = true;
  options.dialect = SkyDialect::oskar;
  Sky sky = read_sky_arrays(files, options);
  extend_sources(ini, group, sky);
  for (const char* maps : {"sky/fits_image/", "sky/healpix_fits/"}) add_maps(ini, maps, centre, sky, inputs);
  for (const char* key : {"sky/output_text_file", "sky/output_binary_file"}) {
    if (ini.is_set(key)) warn(fmt::format("{}: {} is not written", ini.where(key), key));
  }
  return sky;
}

}  // namespace fringekit::detail::config
