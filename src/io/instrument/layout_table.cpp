#include "io/instrument/layout_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "astro/mount.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/instrument/layout_columns.hpp"
#include "io/text/leading_lines.hpp"

namespace fringekit::detail {
namespace {

using Role = LayoutRole;

constexpr std::size_t max_antennas = 65536;
constexpr std::size_t max_name_bytes = 255;
constexpr double max_flat_offset_m = 3e6;
constexpr double earth_radius_m = 6.371e6;

double length(const Vector3& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

std::size_t filled_count(Fields fields) {
  drop_trailing_empty(fields);
  return fields.size();
}

Mount parse_mount(std::string_view text) {
  if (const Mount mount = find_mount(text); mount != Mount::unknown) return mount;
  throw BadText(
      fmt::format("{} is not a mount; expected ALT-AZ, EQUATORIAL, FIXED, X-Y, NASMYTH-R or NASMYTH-L", excerpt(text)));
}

/// LOFAR calls the mount of its fixed stations X-Y. True X-Y dishes stand only among others.
void fix_lofar_stations(std::vector<Antenna>& antennas) {
  const bool all = std::ranges::count(antennas, Mount::x_y, &Antenna::mount) == std::ssize(antennas);
  for (Antenna& antenna : antennas) {
    const std::string name = lower_case(antenna.name);
    const auto in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (antenna.mount == Mount::x_y && (all || in_name("lofar") || in_name("hba") || in_name("lba"))) {
      antenna.mount = Mount::fixed;
    }
  }
}

double parse_diameter(std::string_view text, double unit_m) {
  const double diameter_m = parse_number(text) * unit_m;
  if (diameter_m < 0 || diameter_m > 1000) throw BadText(fmt::format("{} is not from 0 to 1000 m", excerpt(text)));
  return diameter_m;
}

/// pyuvsim writes some of these with a decimal point.
int parse_whole(std::string_view text) {
  const double value = parse_number(text);
  if (value < 0 || value > INT32_MAX || value != std::floor(value)) {
    throw BadText(fmt::format("{} is not a whole number from 0 to {}", excerpt(text), INT32_MAX));
  }
  return static_cast<int>(value);
}

bool is_number(std::string_view text) {
  return looks_numeric(text) && text.find_first_not_of("+-.0123456789eE") == std::string_view::npos;
}

class LayoutReader {
 public:
  LayoutReader(const std::filesystem::path& path, bool earth_centred_offsets, Mount unnamed_mount)
      : file_(path),
        columns_(read_layout_columns(file_)),
        earth_centred_offsets_(earth_centred_offsets),
        unnamed_mount_(unnamed_mount) {}

  LayoutTable read() && {
    table_.site = columns_.site;
    do {
      if (!is_empty_row(file_.line()) && !comment_of(file_.line())) add_row();
    } while (file_.next_line());
    if (columns_.has(Role::longitude)) {
      convert_from_geodetic();
    } else {
      choose_frame();
    }
    check_unnamed_columns();
    fix_lofar_stations(table_.antennas);
    return std::move(table_);
  }

 private:
  [[noreturn]] void fail(std::size_t antenna, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", file_.where(table_.lines[antenna]), problem));
  }

  void parse_field(const LayoutColumn& column, std::string_view text, Antenna& antenna) {
    const Role role = column.role;
    if (role <= Role::height) antenna.itrf_m[static_cast<int>(role) % 3] = parse_number(text) * column.unit;
    if (role == Role::beam) antenna.type = parse_whole(text);
    // An ID may be a number or a name.
    if (role == Role::id && table_.antennas.empty()) ids_are_numbers_ = is_number(text) && !columns_.has(Role::number);
    if (role == Role::number || (role == Role::id && ids_are_numbers_)) antenna.number = parse_whole(text);
    if (text.empty()) return;
    if (role == Role::diameter) antenna.diameter_m = parse_diameter(text, column.unit);
    if (role == Role::mount) antenna.mount = parse_mount(text);
    if (role == naming_role_) antenna.name = parse_name(text);
  }

  Antenna parse_row(const Fields& fields) {
    Antenna antenna;
    antenna.mount = unnamed_mount_;
    for (std::size_t k = 0; k < std::min(fields.size(), width_); ++k) {
      const LayoutColumn& column = columns_.list[k];
      try {
        if (k == 0 || column.role == Role::name) refuse_summary(fields[k]);
        parse_field(column, fields[k], antenna);
      } catch (const BadText& problem) {
        file_.fail(k, column.text, problem.what());
      }
    }
    if (antenna.name.empty()) antenna.name = fmt::format("ant{:03}", table_.antennas.size());
    return antenna;
  }

  /// Every row has the same columns, or a field that is left out would shift the rest.
  void check_width(const Fields& fields) {
    const std::size_t filled = filled_count(fields);
    const bool named = columns_.header_line != 0;
    if (table_.antennas.empty()) width_ = named ? columns_.list.size() : std::min(filled, columns_.list.size());
    if (filled > width_ || fields.size() < width_) {
      file_.fail(fmt::format("the row has {} fields; expected {}{}", filled, width_,
                             named ? fmt::format(", as in the header on line {}", columns_.header_line)
                             : table_.antennas.empty() ? std::string(" at most: x y z diameter name mount")
                                                       : fmt::format(", as on line {}", table_.lines[0])));
    }
    if (coordinate_count() < 2) file_.fail("the row needs at least two coordinates");
  }

  std::ptrdiff_t coordinate_count() const {
    const auto end = columns_.list.begin() + static_cast<std::ptrdiff_t>(width_);
    return std::count_if(columns_.list.begin(), end, [](const auto& column) { return column.role <= Role::height; });
  }

  void check_name(const std::string& name) const {
    const bool only_guessed = columns_.header_line == 0 && columns_.list[0].role == Role::name;
    if (only_guessed && !table_.antennas.empty() && is_number(name)) {
      file_.fail(
          fmt::format("starts with a number, but line {} with {}; mend one, or add a header that names the columns",
                      table_.lines[0], excerpt(table_.antennas[0].name)));
    }
  }

  void add_row() {
    if (table_.antennas.size() == max_antennas)
      file_.fail(fmt::format("more than the limit of {} antennas", max_antennas));
    const Fields fields = split_row(file_.line(), table_.antennas.empty() ? columns_.list.size() : width_);
    check_width(fields);
    Antenna antenna = parse_row(fields);
    check_name(antenna.name);
    if (antenna.number) {
      const auto [earlier, is_new] = line_of_number_.emplace(*antenna.number, file_.line_number());
      if (!is_new) file_.fail(fmt::format("the number {} is also on line {}", *antenna.number, earlier->second));
    }
    const auto [earlier, is_new] = line_of_name_.emplace(antenna.name, file_.line_number());
    if (!is_new) file_.fail(fmt::format("the name {} is also on line {}", excerpt(antenna.name), earlier->second));
    table_.antennas.push_back(std::move(antenna));
    table_.lines.push_back(file_.line_number());
  }

  void convert_from_geodetic() {
    std::vector<Antenna>& antennas = table_.antennas;
    const bool has_unit = std::ranges::any_of(columns_.list, [](const LayoutColumn& column) {
      return (column.role == Role::longitude || column.role == Role::latitude) &&
             (column.has_unit || column.unit != degree);
    });
    const auto in_radians = [](const Antenna& a) {
      return looks_like_radians(a.itrf_m[0] / degree, a.itrf_m[1] / degree);
    };
    if (!has_unit && std::ranges::all_of(antennas, in_radians)) {
      fail(
          0,
          "the longitudes and latitudes seem to be in radians; head them longitude_rad and latitude_rad, or with _deg");
    }
    for (std::size_t k = 0; k < antennas.size(); ++k) {
      const auto [longitude_rad, latitude_rad, height_m] = antennas[k].itrf_m;
      if (std::abs(longitude_rad) > 360 * degree || std::abs(latitude_rad) > 90 * degree || std::abs(height_m) > 1e5) {
        fail(k, "is not on the Earth's surface; check the order and the units of longitude, latitude and height");
      }
      antennas[k].itrf_m = to_itrf({longitude_rad, latitude_rad, height_m});
    }
  }

  /// The whole table decides, because one offset across a continent can be as long as the Earth's radius.
  void choose_frame() {
    const std::vector<Antenna>& antennas = table_.antennas;
    const bool local = columns_.has(Role::east) || coordinate_count() < 3;
    const auto is_itrf = [&](const Antenna& antenna) { return !local && is_itrf_radius(length(antenna.itrf_m)); };
    const auto on_surface = static_cast<std::size_t>(std::ranges::count_if(antennas, is_itrf));
    if (on_surface == antennas.size()) return;
    const bool mostly_itrf = 2 * on_surface >= antennas.size() && !earth_centred_offsets_;
    for (std::size_t k = 0; k < antennas.size(); ++k) {
      const auto [x, y, z] = antennas[k].itrf_m;
      const double radius_m = length({x, y, z});
      if (mostly_itrf && is_itrf(antennas[k])) continue;
      if (mostly_itrf && radius_m <= max_flat_offset_m) {
        fail(k, fmt::format("this row and line {} mix an ITRF position with an offset",
                            table_.lines[std::ranges::find_if(antennas, is_itrf) - antennas.begin()]));
      }
      const bool follows_curve =
          earth_centred_offsets_ ? radius_m < 2.1 * earth_radius_m : is_itrf_radius(length({x, y, z + earth_radius_m}));
      if (radius_m <= max_flat_offset_m || (follows_curve && !mostly_itrf)) continue;
      fail(k, fmt::format("the position is {:.6g} km from the origin; expected ITRF x y z in metres near the Earth's "
                          "surface, or an offset that ends there (for Earth-centred axes, set offset_axes)",
                          radius_m / 1e3));
    }
    const auto in_km = [](const Antenna& antenna) { return std::abs(length(antenna.itrf_m) - 6370) < 20; };
    if (!local && !earth_centred_offsets_ && std::ranges::all_of(antennas, in_km)) {
      fail(0, "the positions seem to be ITRF in kilometres; head them 'x_km y_km z_km', or offsets 'east north up'");
    }
    table_.frame = local                 ? LayoutFrame::east_north_up
                   : columns_.names_axes ? LayoutFrame::xyz_offsets
                                         : LayoutFrame::unnamed_offsets;
  }

  /// Without a header, refuses signs that the columns are not in the usual order.
  void check_unnamed_columns() const {
    const bool unnamed = columns_.header_line == 0;
    for (const LayoutColumns::Title& title : columns_.titles) {
      if (unnamed && (table_.frame != LayoutFrame::itrf || title.words == width_))
        refuse_as_layout_header(file_, title.line);
      warn(fmt::format("{}: is taken for a title; start it with # to say so", file_.where(title.line)));
    }
    const auto& rows = table_.antennas;
    const auto breaks_count = [](const Antenna& a, const Antenna& b) { return b.itrf_m[0] != a.itrf_m[0] + 1; };
    // Three columns may be those of a line or a diagonal of antennas that are a metre apart.
    const auto is_far = [&](const Antenna& a) {
      return std::hypot(a.itrf_m[1] - rows[0].itrf_m[1], a.itrf_m[2] - rows[0].itrf_m[2]) >
             2 * static_cast<double>(rows.size());
    };
    const bool may_count = width_ >= 4 || (coordinate_count() == 3 && std::ranges::any_of(rows, is_far));
    if (unnamed && may_count && rows.size() >= 3 &&
        std::adjacent_find(rows.begin(), rows.end(), breaks_count) == rows.end()) {
      fail(0, "the first column counts the rows; add a header that names the columns, such as 'number east north up'");
    }
  }

  TextFile file_;
  LayoutColumns columns_;
  bool earth_centred_offsets_;
  Mount unnamed_mount_;
  Role naming_role_ = columns_.has(Role::name) ? Role::name : columns_.has(Role::id) ? Role::id : Role::number;
  bool ids_are_numbers_ = false;
  std::size_t width_ = 0;
  std::unordered_map<std::string, std::int64_t> line_of_name_;
  std::unordered_map<int, std::int64_t> line_of_number_;
  LayoutTable table_;
};

}  // namespace

LayoutTable read_layout_table(const std::filesystem::path& path, bool earth_centred_offsets, Mount unnamed_mount) {
  return LayoutReader(path, earth_centred_offsets, unnamed_mount).read();
}

bool looks_like_radians(double longitude_deg, double latitude_deg) {
  const auto is_round = [](double value) { return std::abs(10 * value - std::round(10 * value)) < 1e-9; };
  return longitude_deg >= -pi && longitude_deg <= 2 * pi && std::abs(latitude_deg) <= pi / 2 &&
         !is_round(longitude_deg) && !is_round(latitude_deg);
}

std::string parse_name(std::string_view text) {
  if (text.size() > max_name_bytes ||
      std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~'; })) {
    throw BadText(
        fmt::format("{} is not a name of at most {} printable ASCII characters", excerpt(text), max_name_bytes));
  }
  return std::string(text);
}

}  // namespace fringekit::detail
