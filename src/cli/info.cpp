#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/quantities.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/instrument.hpp"
#include "fringekit/io/layout.hpp"
#include "fringekit/io/sky.hpp"
#include "fringekit/io/visibilities.hpp"
#include "io/file_kind.hpp"
#include "io/image/overviews.hpp"
#include "io/instrument/folder.hpp"
#include "io/instrument/kind.hpp"
#include "io/sets/visibility_file.hpp"
#include "io/text/layout_table.hpp"

namespace fringekit::cli {
namespace {

using Json = nlohmann::ordered_json;

/// The least and the greatest of some values.
class Span {
 public:
  Span() = default;
  explicit Span(const std::vector<double>& values) {
    for (const double value : values) add(value);
  }

  void add(double value) {
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
  }

  /// Null if there were none.
  Json json() const { return least_ <= most_ ? Json::array({least_, most_}) : Json(); }

 private:
  double least_ = HUGE_VAL;
  double most_ = -HUGE_VAL;
};

double ra_deg(const Direction& direction) { return direction.ra_rad / degree + (direction.ra_rad < 0 ? 360 : 0); }

/// Where a picture is wanted, and the kind of file has one.
struct Picture {
  std::optional<std::string> title;
  std::optional<detail::Chart> chart;
};

Json describe_sky(const std::filesystem::path& path, Picture& picture) {
  const Sky sky = read_sky(path);
  if (picture.title) picture.chart = detail::draw_sky(*picture.title, sky);
  std::set<std::string_view> patches;
  std::int64_t gaussians = 0;
  std::int64_t from_source = 0;
  std::int64_t polarised = 0;
  double total_jy = 0;
  Span reference_hz;
  const Source* brightest = nullptr;
  for (const Source& source : sky.sources) {
    const double i = source.stokes_jy[0];
    if (!source.patch.empty()) patches.insert(source.patch);
    gaussians += source.shape.major_rad > 0;
    from_source += source.shape.major_rad > 0 && source.shape.north_at_source;
    polarised += is_polarised(source);
    total_jy += i;
    if (source.reference_frequency_hz > 0) reference_hz.add(source.reference_frequency_hz);
    if (brightest == nullptr || i > brightest->stokes_jy[0]) brightest = &source;
  }
  Json info;
  info["kind"] = "sky";
  info["sources"] = sky.sources.size();
  info["gaussians"] = gaussians;
  info["polarised"] = polarised;
  info["patches"] = patches.size();
  if (gaussians > 0) {
    info["position_angle_from"] = from_source == 0 ? "phase_centre" : from_source == gaussians ? "source" : "mixed";
  }
  info["reference_frequency_hz"] = reference_hz.json();
  info["total_flux_jy"] = total_jy;
  if (brightest != nullptr) {
    info["brightest_name"] = brightest->name;
    info["brightest_flux_jy"] = brightest->stokes_jy[0];
    info["brightest_ra_deg"] = ra_deg(brightest->direction);
    info["brightest_dec_deg"] = brightest->direction.dec_rad / degree;
  }
  return info;
}

void add_site(Json& info, const Telescope& telescope) {
  const Geodetic site = to_geodetic(telescope.centre_itrf_m);
  info["longitude_deg"] = site.longitude_rad / degree;
  info["latitude_deg"] = site.latitude_rad / degree;
  info["height_m"] = site.height_m;
}

double distance(const Vector3& a, const Vector3& b) {
  const Vector3 offset{a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return std::sqrt(dot(offset, offset));
}

detail::LayoutTable read_as_layout(const std::filesystem::path& path) {
  try {
    return detail::read_layout_table(path);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} (it was read as a layout, being no other kind of file that is known)", error.what()));
  }
}

/// Without a site, the positions are offsets.
Json describe_antennas(const detail::LayoutTable& table, const std::optional<Telescope>& sited, Picture& picture) {
  if (picture.title) {
    std::vector<Vector3> positions_m;
    positions_m.reserve(table.antennas.size());
    for (const Antenna& antenna : table.antennas) {
      positions_m.push_back(sited ? itrf_to_enu(to_geodetic(sited->centre_itrf_m), antenna.itrf_m) : antenna.itrf_m);
    }
    picture.chart = detail::draw_layout(*picture.title, positions_m, table.frame != detail::LayoutFrame::xyz_offsets);
  }
  Span baseline_m;
  Span diameter_m;
  for (auto first = table.antennas.begin(); first != table.antennas.end(); ++first) {
    if (first->diameter_m > 0) diameter_m.add(first->diameter_m);
    for (auto second = table.antennas.begin(); second != first; ++second) {
      baseline_m.add(distance(first->itrf_m, second->itrf_m));
    }
  }
  const bool itrf = table.frame == detail::LayoutFrame::itrf;
  Json info;
  info["kind"] = "telescope";
  info["antennas"] = table.antennas.size();
  info["positions"] = itrf ? "itrf" : "offsets";
  info["baseline_m"] = baseline_m.json();
  info["diameter_m"] = diameter_m.json();
  if (sited) add_site(info, *sited);
  return info;
}

Json describe_layout(const std::filesystem::path& path, Picture& picture) {
  const detail::LayoutTable table = read_as_layout(path);
  const bool itrf = table.frame == detail::LayoutFrame::itrf;
  return describe_antennas(table, itrf ? std::optional(read_layout(path)) : std::nullopt, picture);
}

double count_elements(const StationLayout& layout) {
  double count = 0;
  for (const StationLayout& tile : layout.tiles) count += count_elements(tile);
  const auto rows = static_cast<double>(layout.elements.size());
  return layout.tiles.empty() ? rows : layout.tiles.size() == 1 ? rows * count : count;
}

Json describe_telescope_folder(const std::filesystem::path& path, Picture& picture) {
  Json info = describe_antennas(detail::read_folder_layout(detail::Folder(path)).table, read_layout(path), picture);
  // Dishes need only the positions, so a fault in a station is no fault in the folder.
  try {
    const std::vector<StationLayout> stations = read_stations(path);
    Span elements;
    for (const StationLayout& station : stations) elements.add(count_elements(station));
    info["station_types"] = stations.size();
    info["elements"] = elements.json();
  } catch (const InputError& error) {
    detail::warn(fmt::format("its stations cannot be run as aperture arrays: {}", error.what()));
  }
  return info;
}

double peak_amplitude(const std::vector<std::complex<double>>& values) {
  double peak = 0;
  for (const std::complex<double>& value : values) peak = std::max(peak, std::abs(value));
  return peak;
}

Json start_beam(const char* type, const std::vector<double>& frequency_hz) {
  Json info;
  info["kind"] = "beam";
  info["type"] = type;
  info["planes"] = frequency_hz.size();
  info["frequency_hz"] = Span(frequency_hz).json();
  return info;
}

Json describe_beam(const FieldBeam& beam) {
  Json info = start_beam("beamfits", beam.frequency_hz);
  info["azimuths"] = beam.azimuths;
  info["zenith_angles"] = beam.zenith_angles;
  info["feed_angle_deg"] = beam.feed_angle_rad / degree;
  info["peak_amplitude"] = peak_amplitude(beam.values);
  return info;
}

Json describe_beam(const CosineTaperBeam& beam) {
  Span fwhm_deg;
  for (const auto& feeds : beam.lobes) {
    for (const CosineTaperBeam::Lobe& lobe : feeds) {
      for (const double fwhm_rad : lobe.fwhm_rad) fwhm_deg.add(fwhm_rad / degree);
    }
  }
  Json info = start_beam("cosine_taper", beam.frequency_hz);
  info["fwhm_deg"] = fwhm_deg.json();
  return info;
}

Json describe_beam(const TabulatedBeam& beam) {
  Json info = start_beam("cube", beam.frequency_hz);
  info["l_samples"] = beam.l_samples;
  info["m_samples"] = beam.m_samples;
  info["correlations"] = beam.correlations;
  info["l_extent"] = beam.l_extent;
  info["m_extent"] = beam.m_extent;
  info["peak_amplitude"] = peak_amplitude(beam.values);
  return info;
}

Json describe_fits_cube(const std::filesystem::path& pattern) {
  FitsCubeOptions options;
  options.circular_feeds = detail::names_circular_cube(pattern);
  return describe_beam(read_fits_cube(pattern, options));
}

Json describe_gains(const std::filesystem::path& path) {
  Telescope telescope;
  telescope.antennas.resize(detail::antennas_in_gain_table(path));
  const GainTable table = read_gain_table(path, telescope);
  Json info;
  info["kind"] = "gains";
  info["times"] = table.times;
  info["frequencies"] = std::max<std::size_t>(table.frequency_hz.size(), 1);
  info["antennas"] = telescope.antennas.size();
  info["feeds"] = table.feeds;
  info["frequency_hz"] = Span(table.frequency_hz).json();
  info["peak_amplitude"] = peak_amplitude(table.values);
  return info;
}

void add_row_summary(Json& info, const VisibilitySet& set) {
  constexpr std::int64_t block_rows = 1 << 16;
  std::set<std::pair<double, double>> times;
  std::int64_t autocorrelations = 0;
  Span integration_s;
  Span baseline_m;
  double widest = 0;  // In wavelengths.
  std::vector<VisibilityRow> rows;
  for (const auto& part : set.parts) {
    const VisibilityHeader& header = part->header();
    for (std::int64_t first = 0; first < header.rows; first += block_rows) {
      const double per_m = std::ranges::max(header.frequency_hz) / light_speed_m_per_s;
      part->read_rows(first, std::min(block_rows, header.rows - first), rows);
      for (const VisibilityRow& row : rows) {
        times.emplace(row.time.day, row.time.fraction);
        integration_s.add(row.integration_s);
        autocorrelations += row.antenna1 == row.antenna2;
        if (row.antenna1 == row.antenna2) continue;
        baseline_m.add(distance(row.uvw_m, {}));
        widest = std::max({widest, std::abs(row.uvw_m[0]) * per_m, std::abs(row.uvw_m[1]) * per_m});
      }
    }
  }
  info["autocorrelation_rows"] = autocorrelations;
  info["times"] = times.size();
  if (times.empty()) return;
  info["first_time_utc"] = to_iso_8601({times.begin()->first, times.begin()->second});
  info["last_time_utc"] = to_iso_8601({times.rbegin()->first, times.rbegin()->second});
  info["integration_s"] = integration_s.json();
  info["baseline_m"] = baseline_m.json();
  if (widest > 0) info["nyquist_scale_arcsec"] = 1 / (2 * widest) / arcsecond;
}

/// The counts over all fields and windows. The correlations are those of the window that has most.
void add_part_summary(Json& info, const VisibilitySet& set) {
  constexpr std::array correlation_names{"XX", "XY", "YX", "YY", "RR", "RL", "LR", "LL", "I", "Q", "U", "V"};
  std::map<int, std::size_t> channels;
  std::map<int, std::string> fields;
  std::int64_t rows = 0;
  std::vector<Correlation> correlations;
  Span frequency_hz;
  for (const auto& part : set.parts) {
    const VisibilityHeader& header = part->header();
    rows += header.rows;
    channels[header.window] = header.frequency_hz.size();
    fields[header.field] = fmt::format("{}:{}", header.field, header.field_name);
    if (header.correlations.size() > correlations.size()) correlations = header.correlations;
    for (const double hz : header.frequency_hz) frequency_hz.add(hz);
  }
  info["rows"] = rows;
  info["channels"] = std::transform_reduce(channels.begin(), channels.end(), std::size_t{0}, std::plus(),
                                           [](const auto& window) { return window.second; });
  info["correlations"] = correlations.size();
  for (const Correlation correlation : correlations) {
    info["correlation_names"].push_back(correlation_names.at(static_cast<std::size_t>(correlation)));
  }
  info["windows"] = channels.size();
  info["frequency_hz"] = frequency_hz.json();
  info["fields"] = fields.size();
  for (const auto& [number, name] : fields) info["field_names"].push_back(name);
}

Json describe_visibilities(const std::filesystem::path& path) {
  const auto file = detail::open_visibility_file(path, detail::FileAccess::read);
  const VisibilitySet set = detail::make_set(file, "");
  const VisibilityHeader& header = set.parts.front()->header();
  Json info;
  info["kind"] = "visibilities";
  add_part_summary(info, set);
  for (const std::string& column : set.columns) {
    info["columns"].push_back(column);
    if (!file->is_unfinished(column)) continue;
    info["unfinished_columns"].push_back(column);
    detail::warn(file->unfinished_text(column));
  }
  info["precision"] = precision_name(header.precision);
  info["telescope"] = header.telescope.name;
  info["antennas"] = header.telescope.antennas.size();
  add_site(info, header.telescope);
  info["tracking"] = header.phase_centre.has_value();
  if (header.phase_centre) {
    info["ra_deg"] = ra_deg(*header.phase_centre);
    info["dec_deg"] = header.phase_centre->dec_rad / degree;
  }
  add_row_summary(info, set);
  return info;
}

Json describe(const std::filesystem::path& path, Picture& picture) {
  if (path.extension() == ".toml" || path.extension() == ".ini") {
    throw InputError(
        fmt::format("{0}: is a configuration; check it with 'fringekit simulate {0} --dry-run'", path.string()));
  }
  switch (detail::instrument_file_kind(path)) {
    case detail::InstrumentFile::telescope_folder:
      return describe_telescope_folder(path, picture);
    case detail::InstrumentFile::fits_cube:
      return describe_fits_cube(path);
    case detail::InstrumentFile::beamfits:
      return describe_beam(read_beamfits(path));
    case detail::InstrumentFile::cosine_taper:
      return describe_beam(read_cosine_taper(path));
    case detail::InstrumentFile::gain_table:
      return describe_gains(path);
    case detail::InstrumentFile::none:
      break;
  }
  switch (detail::file_kind(path)) {
    case detail::FileKind::sky:
      return describe_sky(path, picture);
    case detail::FileKind::beam:
      return describe_beam(read_beam_cube(path));
    case detail::FileKind::visibilities:
      if (picture.title) picture.chart = detail::draw_uv_coverage(*picture.title, open_visibilities(path));
      return describe_visibilities(path);
    case detail::FileKind::other:
      break;
  }
  return describe_layout(path, picture);
}

std::string plain_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{:.10g}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(plain_text(item));
  if (!value.front().is_number()) return fmt::format("{}", fmt::join(items, " "));
  return items[0] == items[1] ? items[0] : items[0] + " to " + items[1];
}

}  // namespace

void run(const InfoCommand& command) {
  Picture picture;
  std::optional<detail::StagedFile> png;
  if (command.png) {
    claim_output(*command.png, ".png", {command.path});
    png.emplace(*command.png, command.overwrite);
    picture.title = std::filesystem::weakly_canonical(command.path).filename().string();
  }
  const Json info = describe(command.path, picture);
  if (png) {
    if (!picture.chart) {
      throw InputError(fmt::format("{}: --png draws a sky, a telescope or visibilities; 'fringekit beam' draws a beam",
                                   command.path));
    }
    picture.chart->canvas().write_png(*png);
    png->commit();
  }
  if (command.json) return fmt::print("{}\n", info.dump(2, ' ', false, Json::error_handler_t::replace));
  for (const auto& item : info.items()) {
    if (!item.value().is_null()) fmt::print("{:<24}{}\n", item.key(), plain_text(item.value()));
  }
}

}  // namespace fringekit::cli
