#include "io/hdf5/uvh5_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

using hdf5::Dataset;
using hdf5::File;

constexpr double degree = pi / 180;

struct CorrelationCode {
  Correlation correlation;
  std::int64_t code;        ///< As AIPS numbers them.
  Correlation with_x_east;  ///< What it is once x and y have been exchanged.
};

using enum Correlation;
constexpr std::array<CorrelationCode, 12> correlation_codes{{{xx, -5, yy},
                                                             {yy, -6, xx},
                                                             {xy, -7, yx},
                                                             {yx, -8, xy},
                                                             {rr, -1, rr},
                                                             {ll, -2, ll},
                                                             {rl, -3, rl},
                                                             {lr, -4, lr},
                                                             {i, 1, i},
                                                             {q, 2, q},
                                                             {u, 3, u},
                                                             {v, 4, v}}};

bool is_linear(Correlation c) { return c == xx || c == xy || c == yx || c == yy; }
bool is_circular(Correlation c) { return c == rr || c == rl || c == lr || c == ll; }

std::string mount_name(Mount mount) {
  return mount == Mount::equatorial ? "equatorial" : mount == Mount::fixed ? "fixed" : "alt-az";
}

Mount mount_named(const std::string& name) {
  if (name == "equatorial") return Mount::equatorial;
  return name == "fixed" || name == "phased" || name == "x-y" ? Mount::fixed : Mount::alt_azimuth;
}

// The value of an optional keyword, in lower case.
std::string word_or(const File& file, const std::string& name, const std::string& absent) {
  if (!file.has(name) || file.dataset(name).size() == 0) return absent;
  std::string word = file.dataset(name).text();
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

double number_or(const File& file, const std::string& name, double absent) {
  return file.has(name) && file.dataset(name).size() > 0 ? file.dataset(name).number() : absent;
}

Telescope read_telescope(const File& file, std::int64_t antennas) {
  if (const std::string frame = word_or(file, "Header/telescope_frame", "itrs"); frame != "itrs") {
    file.refuse(fmt::format("the telescope's frame is '{}'; only itrs is supported", frame));
  }
  Telescope telescope;
  telescope.name = file.dataset("Header/telescope_name").text();
  telescope.centre_itrf_m =
      to_itrf({file.dataset("Header/longitude").number() * degree, file.dataset("Header/latitude").number() * degree,
               file.dataset("Header/altitude").number()});
  const auto names = file.dataset("Header/antenna_names").require_shape({antennas}).texts();
  const auto offsets = file.dataset("Header/antenna_positions").require_shape({antennas, 3}).finite_values();
  std::vector<double> diameters(antennas);
  if (file.has("Header/antenna_diameters")) {
    diameters = file.dataset("Header/antenna_diameters").require_shape({antennas}).finite_values();
  }
  std::vector<std::string> mounts(antennas);
  if (file.has("Header/mount_type")) mounts = file.dataset("Header/mount_type").require_shape({antennas}).texts();
  for (std::int64_t k = 0; k < antennas; ++k) {
    Antenna antenna{names[k], telescope.centre_itrf_m, diameters[k], mount_named(mounts[k])};
    for (int axis = 0; axis < 3; ++axis) antenna.itrf_m[axis] += offsets[3 * k + axis];
    telescope.antennas.push_back(std::move(antenna));
  }
  return telescope;
}

void read_channels(const File& file, VisibilityHeader& header) {
  const Dataset frequencies = file.dataset("Header/freq_array");
  header.frequency_hz = frequencies.finite_values();
  const std::int64_t channels = std::ssize(header.frequency_hz);
  if (frequencies.shape() != hdf5::Shape{1, channels}) frequencies.require_shape({channels});
  if (channels == 0) frequencies.refuse("is empty");
  if (const double lowest = std::ranges::min(header.frequency_hz); lowest <= 0) {
    frequencies.refuse(fmt::format("holds {} Hz; expected positive frequencies", lowest));
  }
  const Dataset widths = file.dataset("Header/channel_width");
  header.channel_width_hz =
      widths.size() == 1 ? std::vector(channels, widths.number()) : widths.require_shape({channels}).finite_values();
  for (double& width : header.channel_width_hz) width = std::abs(width);
}

bool x_feed_points_east(const File& file) {
  if (!file.has("Header/feed_array") || !file.has("Header/feed_angle")) {
    const std::string word = word_or(file, "Header/x_orientation", "north");
    return word == "east" || word == "e" || word == "ew";
  }
  const Dataset feeds = file.dataset("Header/feed_array");
  const std::vector<std::string> names = feeds.texts();
  const std::vector<double> angles = file.dataset("Header/feed_angle").require_shape(feeds.shape()).finite_values();
  const auto feeds_are_at = [&](double x_angle, double y_angle) {
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (std::abs(std::remainder(angles[k] - (names[k] == "x" ? x_angle : y_angle), 2 * pi)) > 1e-6) return false;
    }
    return true;
  };
  if (feeds_are_at(pi / 2, 0)) return true;
  if (!feeds_are_at(0, pi / 2)) {
    warn(file.name() + ": the feeds do not point north and east; they are read as if they did, which keeps Stokes I");
  }
  return false;
}

std::vector<Correlation> read_correlations(const File& file) {
  if (file.has("Header/flex_spw_polarization_array")) {
    file.refuse("each spectral window has its own polarisation (flex_spw_polarization_array), which is not supported");
  }
  const Dataset dataset = file.dataset("Header/polarization_array");
  std::vector<CorrelationCode> found;
  for (const std::int64_t code : dataset.values<std::int64_t>(correlation_codes.size())) {
    const auto* known = std::ranges::find(correlation_codes, code, &CorrelationCode::code);
    if (known == correlation_codes.end()) dataset.refuse(fmt::format("holds {}; expected -8 to -1 or 1 to 4", code));
    if (std::ranges::count(found, code, &CorrelationCode::code) > 0) {
      dataset.refuse(fmt::format("holds {} twice", code));
    }
    found.push_back(*known);
  }
  if (found.empty()) dataset.refuse("is empty");
  const bool exchange =
      std::ranges::any_of(found, is_linear, &CorrelationCode::correlation) && x_feed_points_east(file);
  std::vector<Correlation> correlations;
  correlations.reserve(found.size());
  for (const CorrelationCode& each : found) correlations.push_back(exchange ? each.with_x_east : each.correlation);
  return correlations;
}

// The names of the datasets that give a fixed direction, which have changed with the format's version.
struct DirectionKeys {
  std::string ra, dec, frame, epoch;
};

Direction read_direction(const File& file, const DirectionKeys& keys) {
  const std::string frame = word_or(file, keys.frame, "icrs");
  const double epoch = number_or(file, keys.epoch, 2000);
  if (frame != "icrs" && (frame != "fk5" || epoch != 2000)) {
    file.refuse(fmt::format("the phase centre's frame is '{}' of epoch {}; only icrs and fk5 of 2000 are supported",
                            frame, epoch));
  }
  const Direction direction{file.dataset(keys.ra).number(), file.dataset(keys.dec).number()};
  if (std::abs(direction.dec_rad) > pi / 2 + 1e-12) {
    file.dataset(keys.dec).refuse(fmt::format("is {}; expected a declination in radians", direction.dec_rad));
  }
  return direction;
}

// A catalogue may list centres that no row uses.
std::string used_catalogue_entry(const File& file, std::int64_t rows) {
  const std::vector<std::string> entries = file.members("Header/phase_center_catalog");
  if (entries.empty()) file.refuse("Header/phase_center_catalog is empty");
  if (entries.size() == 1 || rows == 0) return entries.front();
  const Dataset ids = file.dataset("Header/phase_center_id_array");
  ids.require_shape({rows});
  std::int64_t used = 0;
  ids.read({{0}, {1}}, &used);
  std::vector<std::int64_t> piece;
  for (std::int64_t first = 0; first < rows; first += std::ssize(piece)) {
    piece.resize(std::min<std::int64_t>(rows - first, 1 << 16));
    ids.read({{first}, {std::ssize(piece)}}, piece.data());
    if (std::ranges::count(piece, used) != std::ssize(piece)) {
      file.refuse("has several phase centres, which is not supported; select one of them into a file of its own");
    }
  }
  return std::to_string(used);
}

std::optional<Direction> read_phase_centre(const File& file, std::int64_t rows) {
  if (!file.has("Header/phase_center_catalog")) {
    if (file.dataset("Header/phase_type").text() != "phased") return std::nullopt;
    const std::string key = "Header/phase_center_";
    return read_direction(file, {key + "ra", key + "dec", key + "frame", key + "epoch"});
  }
  const std::string key = "Header/phase_center_catalog/" + used_catalogue_entry(file, rows) + "/cat_";
  if (!file.has(key + "type")) {
    file.refuse(fmt::format("has no dataset {}type; if it is an old file, rewrite it with a current pyuvdata", key));
  }
  const std::string type = file.dataset(key + "type").text();
  if (type == "unprojected") return std::nullopt;
  if (type != "sidereal") {
    file.refuse(fmt::format("the phase centre's type is '{}'; only sidereal and unprojected are supported", type));
  }
  if (number_or(file, key + "pm_ra", 0) != 0 || number_or(file, key + "pm_dec", 0) != 0) {
    file.refuse("the phase centre has a proper motion, which is not supported");
  }
  return read_direction(file, {key + "lon", key + "lat", key + "frame", key + "epoch"});
}

void write_telescope(File& file, const Telescope& telescope, bool circular_feeds) {
  const std::string name = telescope.name.empty() ? "unknown" : telescope.name;
  file.put_text("Header/telescope_name", name);
  file.put_text("Header/instrument", name);
  file.put_text("Header/telescope_frame", "itrs");
  const Geodetic site = to_geodetic(telescope.centre_itrf_m);
  file.put_number("Header/longitude", site.longitude_rad / degree);
  file.put_number("Header/latitude", site.latitude_rad / degree);
  file.put_number("Header/altitude", site.height_m);

  std::vector<std::int64_t> numbers;
  std::vector<std::string> names, mounts, feeds;
  std::vector<double> offsets, diameters, feed_angles;
  for (const Antenna& antenna : telescope.antennas) {
    numbers.push_back(std::ssize(numbers));
    names.push_back(antenna.name);
    mounts.push_back(mount_name(antenna.mount));
    diameters.push_back(antenna.diameter_m);
    for (int axis = 0; axis < 3; ++axis) offsets.push_back(antenna.itrf_m[axis] - telescope.centre_itrf_m[axis]);
    feeds.insert(feeds.end(), {circular_feeds ? "r" : "x", circular_feeds ? "l" : "y"});
    feed_angles.insert(feed_angles.end(), {0, circular_feeds ? 0 : pi / 2});
  }
  const std::int64_t antennas = std::ssize(numbers);
  file.put_number("Header/Nants_telescope", antennas);
  file.put_list("Header/antenna_numbers", numbers);
  file.put_texts("Header/antenna_names", {antennas}, names);
  file.put("Header/antenna_positions", {antennas, 3}, offsets.data());
  if (std::ranges::count(diameters, 0.0) < antennas) file.put_list("Header/antenna_diameters", diameters);
  file.put_texts("Header/mount_type", {antennas}, mounts);
  file.put_number("Header/Nfeeds", std::int64_t{2});
  file.put_texts("Header/feed_array", {antennas, 2}, feeds);
  file.put("Header/feed_angle", {antennas, 2}, feed_angles.data());
}

void write_phase_centre(File& file, const std::optional<Direction>& centre) {
  const std::string entry = "Header/phase_center_catalog/0/";
  const Direction direction = centre.value_or(Direction{0, pi / 2});
  file.put_number("Header/Nphase", std::int64_t{1});
  file.put_text(entry + "cat_name", centre ? "field" : "unprojected");
  file.put_text(entry + "cat_type", centre ? "sidereal" : "unprojected");
  file.put_text(entry + "cat_frame", centre ? "icrs" : "altaz");
  file.put_number(entry + "cat_lon", direction.ra_rad - 2 * pi * std::floor(direction.ra_rad / (2 * pi)));
  file.put_number(entry + "cat_lat", direction.dec_rad);
  if (centre) file.put_number(entry + "cat_epoch", 2000.0);
  file.put_text(entry + "info_source", "user");
}

}  // namespace

Uvh5Header read_uvh5_header(const File& file) {
  if (!file.has("Header") || !file.has("Data")) file.refuse("is not UVH5: expected the groups Header and Data");
  Uvh5Header header;
  VisibilityHeader& model = header.model;

  const Dataset numbers = file.dataset("Header/antenna_numbers");
  for (const std::int64_t number : numbers.values<std::int64_t>()) {
    const auto index = static_cast<std::int32_t>(header.antenna_index.size());
    if (!header.antenna_index.emplace(number, index).second) numbers.refuse(fmt::format("holds {} twice", number));
  }
  model.telescope = read_telescope(file, std::ssize(header.antenna_index));

  const Dataset rows = file.dataset("Header/Nblts");
  if (rows.number() < 0 || rows.number() > 0x1p53) rows.refuse(fmt::format("is {}; expected a count", rows.number()));
  model.rows = static_cast<std::int64_t>(rows.number());
  read_channels(file, model);
  model.correlations = read_correlations(file);
  model.phase_centre = read_phase_centre(file, model.rows);
  model.earth = {number_or(file, "Header/dut1", 0), number_or(file, "Header/extra_keywords/xp_rad", 0),
                 number_or(file, "Header/extra_keywords/yp_rad", 0)};
  if (file.has("Header/history")) model.history = file.dataset("Header/history").text();

  const bool products_of_feeds = is_linear(model.correlations[0]) || is_circular(model.correlations[0]);
  if (products_of_feeds && word_or(file, "Header/pol_convention", "avg") == "sum") header.scale = 2;
  if (const std::string units = word_or(file, "Header/vis_units", "uncalib"); units != "jy") {
    warn(fmt::format("{}: the visibilities' unit is '{}'; they are read as if it were Jy", file.name(), units));
  }
  return header;
}

void write_uvh5_header(File& file, const VisibilityHeader& header) {
  file.put_text("Header/version", "1.2");
  file.put_text("Header/history", header.history);
  file.put_text("Header/vis_units", "Jy");
  file.put_text("Header/pol_convention", "avg");
  file.put_number("Header/Nblts", header.rows);
  file.put_number("Header/dut1", header.earth.ut1_minus_utc_s);
  file.put_number("Header/extra_keywords/xp_rad", header.earth.polar_x_rad);
  file.put_number("Header/extra_keywords/yp_rad", header.earth.polar_y_rad);
  write_telescope(file, header.telescope, std::ranges::any_of(header.correlations, is_circular));
  write_phase_centre(file, header.phase_centre);

  file.put_number<std::int64_t>("Header/Nfreqs", std::ssize(header.frequency_hz));
  file.put_list("Header/freq_array", header.frequency_hz);
  std::vector<double> widths = header.channel_width_hz;
  for (double& width : widths) width = std::abs(width);
  file.put_list("Header/channel_width", widths);
  file.put_number("Header/Nspws", std::int64_t{1});
  file.put_list("Header/spw_array", std::vector<std::int64_t>{0});
  file.put_list("Header/flex_spw_id_array", std::vector<std::int64_t>(header.frequency_hz.size()));

  std::vector<std::int64_t> codes;
  codes.reserve(header.correlations.size());
  for (const Correlation correlation : header.correlations) {
    codes.push_back(std::ranges::find(correlation_codes, correlation, &CorrelationCode::correlation)->code);
  }
  file.put_number<std::int64_t>("Header/Npols", std::ssize(codes));
  file.put_list("Header/polarization_array", codes);
}

void require_within(const BlockRange& range, const VisibilityHeader& header) {
  const std::int64_t channels = std::ssize(header.frequency_hz);
  if (std::min({range.first_row, range.rows, range.first_channel, range.channels}) < 0 ||
      range.rows > header.rows - range.first_row || range.channels > channels - range.first_channel) {
    throw ShapeError(
        fmt::format("a block of {} rows from {} and {} channels from {} is not within {} rows and {} channels",
                    range.rows, range.first_row, range.channels, range.first_channel, header.rows, channels));
  }
}

}  // namespace fringekit::detail
