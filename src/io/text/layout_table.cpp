#include "io/text/layout_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "fringekit/astro/axes.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail {
namespace {

constexpr std::size_t max_antennas = 65536;
constexpr std::size_t max_name_bytes = 255;
constexpr std::size_t max_title_lines = 10;
constexpr double max_offset_m = 3e6;
constexpr double min_itrf_radius_m = 6.25e6;
constexpr double max_itrf_radius_m = 6.48e6;

enum class Role { x, y, z, east, north, up, diameter, name, number, mount, beam, geodetic, unknown };

/// Names in lower case, with no blanks, underscores, brackets or unit.
constexpr std::pair<Role, std::string_view> spellings[] = {
    {Role::x, "x itrfx ecefx"},
    {Role::y, "y itrfy ecefy"},
    {Role::z, "z itrfz ecefz"},
    {Role::east, "e east easting"},
    {Role::north, "n north northing"},
    {Role::up, "u up height"},
    {Role::diameter, "diameter diam dishdiam dishdiameter"},
    {Role::name, "name station antenna ant antennaname stationname"},
    {Role::number, "number id index"},
    {Role::mount, "mount"},
    {Role::beam, "beamid"},
    {Role::geodetic, "lon lat long longitude latitude londeg latdeg longitudedeg latitudedeg"},
};

std::string without_punctuation(std::string_view text) {
  std::string word = lower_case(text);
  std::erase_if(word, [](char c) { return std::string_view(" _-()[]").find(c) != std::string_view::npos; });
  return word;
}

Role role_of(std::string_view heading) {
  const std::string word = without_punctuation(heading);
  for (const auto& [role, names] : spellings) {
    for (const std::string_view name : split(names, Separator::blanks)) {
      if (word == name || word == std::string(name) + "m") return role;
    }
  }
  return Role::unknown;
}

struct Columns {
  std::vector<Role> roles;
  std::vector<std::string> names;
  std::int64_t header_line = 0;  // 0 if the columns are known by their order.

  std::ptrdiff_t count(Role role) const { return std::count(roles.begin(), roles.end(), role); }
  bool has(Role role) const { return count(role) > 0; }
  bool is_geodetic() const { return count(Role::geodetic) == 2 && 2 * count(Role::unknown) < std::ssize(roles); }
  bool has_position() const { return (has(Role::x) && has(Role::y)) || (has(Role::east) && has(Role::north)); }
};

Columns named_columns(std::string_view line, std::int64_t line_number) {
  line = without_comment(line);
  // As in "Columns: east north up".
  line = line.substr(line.find(':') + 1);
  const Separator separator = separator_of(line);
  Fields headings = split(line, separator);
  drop_trailing_empty(headings);
  if (separator == Separator::tab) std::erase(headings, "");
  std::erase_if(headings, [](std::string_view heading) { return without_punctuation(heading) == "m"; });
  Columns columns{{}, {headings.begin(), headings.end()}, line_number};
  for (const std::string_view heading : headings) columns.roles.push_back(role_of(heading));
  return columns;
}

Columns ordered_columns(bool name_first, bool east_north_up) {
  Columns columns{{Role::x, Role::y, Role::z, Role::diameter, Role::name, Role::mount},
                  {"x or east", "y or north", "z or up", "diameter", "name", "mount"}};
  if (east_north_up) std::copy_n(std::array{Role::east, Role::north, Role::up}.begin(), 3, columns.roles.begin());
  if (name_first) {
    std::rotate(columns.roles.begin(), columns.roles.begin() + 4, columns.roles.begin() + 5);
    std::rotate(columns.names.begin(), columns.names.begin() + 4, columns.names.begin() + 5);
  }
  return columns;
}

/// Tabs often only align, so they enclose empty fields only in a row that has exactly one for each column.
Fields split_row(std::string_view line, std::size_t column_count) {
  line = without_comment(line);
  const Separator separator = separator_of(line);
  Fields fields = split(line, separator);
  if (separator == Separator::tab && fields.size() != column_count) return split(line, Separator::blanks);
  return fields;
}

std::size_t filled_count(Fields fields) {
  drop_trailing_empty(fields);
  return fields.size();
}

Mount parse_mount(std::string_view text) {
  const std::string word = without_punctuation(text);
  if (word == "altaz" || word == "altazimuth" || word == "azel") return Mount::alt_azimuth;
  if (word == "equatorial") return Mount::equatorial;
  if (word == "xy" || word == "fixed" || word == "phased") return Mount::fixed;
  throw BadText(fmt::format("{} is not a mount; expected ALT-AZ, EQUATORIAL, FIXED or X-Y", excerpt(text)));
}

double parse_diameter(std::string_view text) {
  const double diameter_m = parse_number(text);
  if (diameter_m < 0 || diameter_m > 1000) throw BadText(fmt::format("{} is not from 0 to 1000 m", excerpt(text)));
  return diameter_m;
}

/// Names go into the headers of outputs, where other programs expect ASCII.
std::string parse_name(std::string_view text) {
  if (text.size() > max_name_bytes ||
      std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~'; })) {
    throw BadText(
        fmt::format("{} is not a name of at most {} printable ASCII characters", excerpt(text), max_name_bytes));
  }
  return std::string(text);
}

/// Rather than a number, or a number that is missing or damaged.
bool looks_like_name(std::string_view text) {
  const std::string word = lower_case(text);
  return !word.empty() && word[0] >= 'a' && word[0] <= 'z' && word != "nan" && word != "inf" && word != "n/a";
}

class LayoutReader {
 public:
  explicit LayoutReader(const std::filesystem::path& path) : file_(path) {}

  LayoutTable read() && {
    read_to_first_row();
    choose_columns();
    check_header();
    do {
      if (!is_empty_row(file_.line()) && !comment_of(file_.line())) add_row();
    } while (file_.next_line());
    check_unnamed_columns();
    return std::move(table_);
  }

 private:
  [[noreturn]] void fail(std::int64_t line, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", file_.where(line), problem));
  }

  [[noreturn]] void fail_as_header(std::int64_t line) const {
    fail(line,
         "is neither an antenna's row nor a header that names x, y, z or east, north, up in metres; start a title with "
         "#");
  }

  void read_to_first_row() {
    while (file_.next_line()) {
      if (is_empty_row(file_.line())) continue;
      const auto comment = comment_of(file_.line());
      const Fields fields = split_row(file_.line(), 0);
      const bool row = std::count_if(fields.begin(), fields.end(), looks_numeric) >= 2 ||
                       (looks_numeric(trim(file_.line())) && count_numbers(file_.line()) >= 3);
      if (!comment && row) return;
      Columns columns = named_columns(comment.value_or(file_.line()), file_.line_number());
      // Prose may mention x, y and z, but seldom starts with a column's name.
      const bool prose = comment && (columns.roles.empty() || columns.roles[0] == Role::unknown);
      if (!prose && columns.is_geodetic()) {
        geodetic_line_ = file_.line_number();
      }
      if (comment) {
        if (!prose && columns.has_position()) commented_header_ = std::move(columns);
      } else if (columns_.header_line != 0) {
        return;  // After the header, this can only be a malformed row.
      } else if (columns.has_position()) {
        columns_ = std::move(columns);
      } else {
        titles_.push_back(std::move(columns));
        if (titles_.size() > max_title_lines) fail_as_header(titles_.front().header_line);
      }
    }
    if (!titles_.empty() && columns_.header_line == 0) fail_as_header(titles_.front().header_line);
    throw InputError(
        fmt::format("{}: has no antennas; expected rows of x y z or east north up", file_.path().string()));
  }

  void choose_columns() {
    if (columns_.header_line != 0) return;
    const Fields first_row = split_row(file_.line(), 6);
    const bool name_first = !first_row.empty() && looks_like_name(first_row[0]);
    if (!commented_header_) {
      if (geodetic_line_ != 0)
        fail(geodetic_line_, "rows of longitude and latitude are not supported; expected x y z or east north up");
      columns_ = ordered_columns(name_first, false);
      return;
    }
    // A comment that starts with the usual order need not list every column, and may go on in prose.
    columns_ = ordered_columns(false, commented_header_->has(Role::east));
    const std::vector<Role>& roles = commented_header_->roles;
    const bool usual_order = std::equal(roles.begin(), roles.begin() + 2, columns_.roles.begin());
    if (!usual_order || roles.size() == filled_count(split_row(file_.line(), roles.size())))
      columns_ = *commented_header_;
  }

  void check_header() const {
    std::vector<std::string> unknown;
    for (std::size_t k = 0; k < columns_.roles.size(); ++k) {
      const Role role = columns_.roles[k];
      if (role == Role::unknown || role == Role::geodetic) {
        unknown.push_back(excerpt(columns_.names[k]));
      } else if (columns_.count(role) > 1) {
        fail(columns_.header_line,
             fmt::format("column {} and a later one hold the same thing", excerpt(columns_.names[k])));
      }
    }
    if ((columns_.has(Role::x) && columns_.has(Role::east)) || (columns_.has(Role::y) && columns_.has(Role::north)) ||
        (columns_.has(Role::z) && columns_.has(Role::up))) {
      fail(columns_.header_line, "names both x, y, z and east, north, up; keep one set");
    }
    if (!unknown.empty()) {
      warn(fmt::format("{}: unknown columns are ignored: {}", file_.where(columns_.header_line),
                       fmt::join(unknown, ", ")));
    }
  }

  Antenna parse_row(const Fields& fields) const {
    Antenna antenna;
    for (std::size_t k = 0; k < std::min(fields.size(), columns_.roles.size()); ++k) {
      const Role role = columns_.roles[k];
      try {
        if (k == 0 || role == Role::name) refuse_summary(fields[k]);
        if (role <= Role::up) antenna.itrf_m[static_cast<int>(role) % 3] = parse_number(fields[k]);
        if (fields[k].empty()) continue;
        if (role == Role::diameter) antenna.diameter_m = parse_diameter(fields[k]);
        if (role == Role::mount) antenna.mount = parse_mount(fields[k]);
        if (role == Role::name || (role == Role::number && !columns_.has(Role::name)))
          antenna.name = parse_name(fields[k]);
      } catch (const BadText& problem) {
        file_.fail(k, columns_.names[k], problem.what());
      }
    }
    if (antenna.name.empty()) antenna.name = fmt::format("ant{:03}", table_.antennas.size());
    return antenna;
  }

  /// Every row has the same columns, or a field that is left out would shift the rest.
  void check_width(const Fields& fields) {
    const std::size_t filled = filled_count(fields);
    const bool named = columns_.header_line != 0;
    if (table_.antennas.empty()) width_ = named ? columns_.roles.size() : std::min(filled, columns_.roles.size());
    if (filled > width_ || fields.size() < width_) {
      file_.fail(fmt::format("the row has {} fields; expected {}{}", filled, width_,
                             named ? fmt::format(", as in the header on line {}", columns_.header_line)
                             : table_.antennas.empty() ? std::string(" at most: x y z diameter name mount")
                                                       : fmt::format(", as on line {}", table_.lines[0])));
    }
    if (columns_.roles[0] == Role::name && width_ < 3) file_.fail("the row needs at least two coordinates");
  }

  LayoutFrame frame_of(const Vector3& position) const {
    const double radius_m = std::sqrt(dot(position, position));
    const std::size_t third = columns_.roles[0] == Role::name ? 3 : 2;
    const bool local = columns_.has(Role::east) || !columns_.has(Role::z) || width_ <= third;
    if (radius_m <= max_offset_m) {
      if (local) return LayoutFrame::east_north_up;
      return columns_.header_line != 0 || commented_header_ ? LayoutFrame::xyz_offsets : LayoutFrame::unnamed_offsets;
    }
    if (local || radius_m < min_itrf_radius_m || radius_m > max_itrf_radius_m) {
      file_.fail(
          fmt::format("the position is {:.6g} km from the origin; expected an offset of at most {:g} km, or ITRF "
                      "x y z in metres near the Earth's surface",
                      radius_m / 1e3, max_offset_m / 1e3));
    }
    return LayoutFrame::itrf;
  }

  void check_name(const std::string& name) const {
    const bool only_guessed = columns_.header_line == 0 && columns_.roles[0] == Role::name && !table_.antennas.empty();
    if (only_guessed && name.find_first_not_of("+-.0123456789eE") == std::string::npos && looks_numeric(name)) {
      file_.fail(
          fmt::format("starts with a number, but line {} with {}; mend one, or add a header that names the columns",
                      table_.lines[0], excerpt(table_.antennas[0].name)));
    }
  }

  void add_row() {
    if (table_.antennas.size() == max_antennas)
      file_.fail(fmt::format("more than the limit of {} antennas", max_antennas));
    const Fields fields = split_row(file_.line(), table_.antennas.empty() ? columns_.roles.size() : width_);
    check_width(fields);
    Antenna antenna = parse_row(fields);
    const LayoutFrame frame = frame_of(antenna.itrf_m);
    if (table_.antennas.empty()) table_.frame = frame;
    if (frame != table_.frame) {
      file_.fail(fmt::format("this row and line {} mix an ITRF position with an offset", table_.lines[0]));
    }
    check_name(antenna.name);
    const auto [earlier, is_new] = line_of_name_.emplace(antenna.name, file_.line_number());
    if (!is_new) file_.fail(fmt::format("the name {} is also on line {}", excerpt(antenna.name), earlier->second));
    table_.antennas.push_back(std::move(antenna));
    table_.lines.push_back(file_.line_number());
  }

  /// Without a header, refuses signs that the columns are not in the usual order.
  void check_unnamed_columns() const {
    const bool unnamed = columns_.header_line == 0;
    for (const Columns& title : titles_) {
      if (unnamed && (table_.frame != LayoutFrame::itrf || title.roles.size() == width_))
        fail_as_header(title.header_line);
      warn(fmt::format("{}: is taken for a title; start it with # to say so", file_.where(title.header_line)));
    }
    const auto& rows = table_.antennas;
    const auto breaks_count = [](const Antenna& a, const Antenna& b) { return b.itrf_m[0] != a.itrf_m[0] + 1; };
    if (unnamed && width_ >= 4 && rows.size() >= 3 &&
        std::adjacent_find(rows.begin(), rows.end(), breaks_count) == rows.end()) {
      fail(table_.lines[0],
           "the first column counts the rows; add a header that names the columns, such as 'number east north up'");
    }
  }

  TextFile file_;
  Columns columns_;
  std::optional<Columns> commented_header_;
  std::vector<Columns> titles_;
  std::int64_t geodetic_line_ = 0;
  std::size_t width_ = 0;
  std::unordered_map<std::string, std::int64_t> line_of_name_;
  LayoutTable table_;
};

}  // namespace

LayoutTable read_layout_table(const std::filesystem::path& path) { return LayoutReader(path).read(); }

}  // namespace fringekit::detail
