#include "io/instrument/layout_columns.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "astro/mount.hpp"
#include "fringekit/core/error.hpp"
#include "io/instrument/layout_table.hpp"
#include "io/text/leading_lines.hpp"

namespace fringekit::detail {
namespace {

using Role = LayoutRole;
using Roles = std::vector<Role>;

constexpr std::size_t max_title_lines = 10;

/// Of two columns of names, or of numbers, that with the earlier spelling counts.
constexpr std::pair<Role, std::string_view> spellings[] = {
    {Role::x, "x dx"},
    {Role::y, "y dy"},
    {Role::z, "z dz"},
    {Role::east, "e east easting de deast"},
    {Role::north, "n north northing dn dnorth"},
    {Role::up, "u up upping vertical du dup"},
    {Role::longitude, "lon long lng longitude"},
    {Role::latitude, "lat latitude"},
    {Role::height, "height h altitude alt elevation elev el"},
    {Role::diameter, "diameter diam dia dishdiam dishdiameter dishsize antennadiameter"},
    {Role::name, "name antennaname antname stationname station antenna ant pad tile label"},
    {Role::number, "number num antennanumber antnumber antnum stationnumber"},
    {Role::id, "id antennaid antid stationid index"},
    {Role::mount, "mount mounttype"},
    {Role::beam, "beamid"},
};

/// A coordinate's name without words such as those of "east_offset" and "ITRF_x".
std::string bare_coordinate(std::string name) {
  for (const std::string_view word :
       {"offset", "position", "pos", "coordinate", "coord", "delta", "local", "itrf", "ecef", "enu", "wgs84"}) {
    if (const std::size_t at = name.find(word); at != std::string::npos) name.erase(at, word.size());
  }
  return name;
}

/// A column's role, and the place of its name among that role's spellings.
std::pair<Role, std::ptrdiff_t> role_and_rank(const ColumnName& column) {
  const std::string coordinate = bare_coordinate(column.name);
  for (const auto& entry : spellings) {
    const Role role = entry.first;
    const Fields known = split(entry.second, Separator::blanks);
    const std::string& word = role <= Role::height ? coordinate : column.name;
    const auto found = std::ranges::find_if(known, [&](std::string_view name) {
      return word == name || (role <= Role::diameter && word == std::string(name) + "m");
    });
    if (found != known.end()) return {role, found - known.begin()};
  }
  return {Role::unknown, 0};
}

Role role_of(const ColumnName& column) { return role_and_rank(column).first; }
bool is_known(const ColumnName& column) { return role_of(column) != Role::unknown; }

Roles roles_of(const Heading& heading) {
  Roles roles(heading.size());
  std::ranges::transform(heading, roles.begin(), role_of);
  return roles;
}

Role plus(Role role, int steps) { return static_cast<Role>(static_cast<int>(role) + steps); }
bool has(const Roles& roles, Role role) { return std::ranges::count(roles, role) != 0; }
bool has_pair(const Roles& roles, Role first) { return has(roles, first) && has(roles, plus(first, 1)); }

bool has_position(const Heading& heading) {
  const Roles roles = roles_of(heading);
  return has_pair(roles, Role::x) || has_pair(roles, Role::east) || has_pair(roles, Role::longitude);
}

/// The longest run of columns' names among the words of a comment.
Heading names_within(std::string_view text) {
  const Heading words = split_heading(with_blanks_for(text, ",;\t:"));
  Heading longest;
  for (auto start = words.begin(); start != words.end();) {
    const auto end = std::find_if_not(start, words.end(), is_known);
    if (end - start > std::ssize(longest)) longest.assign(start, end);
    start = std::find_if(end, words.end(), is_known);
  }
  return longest;
}

/// The names in comments such as "1: north, 2: east" or "Column 1: north", and the line of the first.
std::pair<Heading, const LeadingLine*> numbered_names(const LeadingLines& lines) {
  std::pair<Heading, const LeadingLine*> found;
  for (const LeadingLine& line : lines) {
    const Heading words = split_heading(with_blanks_for(line.text, ",;:.=\t"));
    for (std::size_t k = 1; line.is_comment && k < words.size(); ++k) {
      if (trim(words[k - 1].text, ")") != std::to_string(found.first.size() + 1)) continue;
      if (found.first.empty()) found.second = &line;
      found.first.push_back(words[k]);
    }
  }
  return found;
}

bool is_reversed_axis(const ColumnName& column) { return is_named(column, "west south down depth"); }

/// Whether words as many as the columns were meant for their heading, although they name no position.
bool is_faulty_heading(const Heading& words) {
  if (is_named(words.back(), "array arm arms baseline")) return false;
  const auto is_axis = [](const ColumnName& word) {
    return role_of(word) <= Role::height || is_reversed_axis(word) || is_named(word, "r radius theta phi az azimuth");
  };
  const auto fits = [&](const ColumnName& word) { return is_known(word) || is_axis(word); };
  return std::ranges::any_of(words, is_axis) && 2 * std::ranges::count_if(words, fits) >= std::ssize(words);
}

/// Whether a comment speaks of the longitude and latitude of the whole array.
bool is_about_site(const LeadingLine& line, const Heading& names) {
  const std::string text = lower_case(line.text);
  const auto holds = [&](const char* part) { return text.find(part) != std::string::npos; };
  return has(roles_of(names), Role::longitude) && (is_prose(line.heading) || holds(":")) &&
         std::ranges::any_of(std::array{"site", "centre", "center", "origin"}, holds);
}

/// Rather than a number, or a number that is missing or damaged.
bool looks_like_name(std::string_view text) {
  const std::string word = lower_case(text);
  return !word.empty() && word[0] >= 'a' && word[0] <= 'z' && word != "nan" && word != "inf" && word != "n/a";
}

Heading usual_heading(bool name_first) {
  Heading heading{{"x or east", "x", ""},       {"y or north", "y", ""}, {"z or up", "z", ""},
                  {"diameter", "diameter", ""}, {"name", "name", ""},    {"mount", "mount", ""}};
  if (name_first) std::rotate(heading.begin(), heading.begin() + 4, heading.begin() + 5);
  return heading;
}

class ColumnReader {
 public:
  explicit ColumnReader(TextFile& file) : file_(file) {}

  LayoutColumns read() && {
    read_to_first_row();
    read_casa_keywords();
    if (heading_.empty()) find_commented_heading();
    columns_.names_axes = !heading_.empty();
    if (heading_.empty()) {
      const Fields row = split_row(file_.line(), 6);
      heading_ = usual_heading(!row.empty() && looks_like_name(row[0]));
    }
    roles_ = roles_of(heading_);
    if (casa_axes_) follow_casa();
    drop_second_names();
    const Role first_axis = choose_coordinates();
    check_others(first_axis);
    for (std::size_t k = 0; k < roles_.size(); ++k) {
      columns_.list.push_back({roles_[k], heading_[k].text, 1, !heading_[k].unit.empty()});
    }
    read_units(first_axis);
    return std::move(columns_);
  }

 private:
  [[noreturn]] void fail(std::int64_t line, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", file_.where(line), problem));
  }

  std::size_t row_width(std::size_t expected) const {
    Fields fields = split_row(file_.line(), expected);
    if (fields.size() != expected) drop_trailing_empty(fields);
    return fields.size();
  }

  void read_to_first_row() {
    std::optional<std::size_t> header;
    std::vector<LayoutColumns::Title>& titles = columns_.titles;
    while (file_.next_line()) {
      if (is_empty_row(file_.line())) continue;
      const bool comment = comment_of(file_.line()).has_value();
      const bool row = !comment && (std::ranges::count_if(split_row(file_.line(), 0), looks_numeric) >= 2 ||
                                    (looks_numeric(trim(file_.line())) && count_numbers(file_.line()) >= 3));
      const std::size_t before = lines_.size();
      if (!row) add_leading_line(file_, lines_);
      const bool plain = !comment && lines_.size() > before;
      // After the header, a plain line can only be a malformed row.
      if (row || (plain && header)) {
        if (header) use(lines_[*header], lines_[*header].heading);
        return;
      }
      if (!plain) continue;
      if (has_position(lines_.back().heading)) {
        header = before;
      } else {
        titles.push_back({file_.line_number(), lines_.back().heading.size()});
        if (titles.size() > max_title_lines) refuse_as_layout_header(file_, titles.front().line);
      }
    }
    if (!titles.empty() && !header) refuse_as_layout_header(file_, titles.front().line);
    throw InputError(
        fmt::format("{}: has no antennas; expected rows of x y z or east north up", file_.path().string()));
  }

  void use(const LeadingLine& line, Heading heading) {
    columns_.header_line = heading_line_ = line.number;
    heading_ = std::move(heading);
  }

  /// A comment that starts in the usual order need not list every column, and may go on in prose.
  void use_names_within(const LeadingLine& line, const Heading& names) {
    const Roles roles = roles_of(names);
    const Heading usual = usual_heading(false);
    bool in_order = roles[0] == Role::x || roles[0] == Role::east || roles[0] == Role::longitude;
    for (std::size_t k = 1; k < roles.size(); ++k) {
      in_order = in_order && k < usual.size() &&
                 (k == 1   ? roles[k] == plus(roles[0], 1)
                  : k == 2 ? roles[k] <= Role::height
                           : roles[k] == role_of(usual[k]));
    }
    use(line, names);
    if (!in_order || names.size() == row_width(names.size())) return;
    columns_.header_line = 0;
    heading_.insert(heading_.end(), usual.begin() + std::ssize(names), usual.end());
  }

  void find_commented_heading() {
    const LeadingLine* broken = nullptr;
    for (auto line = lines_.rbegin(); line != lines_.rend(); ++line) {
      // A comment with numbers, such as "Site lon lat: 21.4 -30.7", is about something else.
      if (!line->is_comment || line->heading.empty() || count_numbers(line->text) >= 2) continue;
      const Heading& whole = line->heading;
      const bool prose = is_prose(whole);
      const bool as_wide = whole.size() == row_width(whole.size());
      Heading names = names_within(line->text);
      if (is_about_site(*line, names)) continue;
      const bool has_label = is_named(whole[0], "position positions coordinates offsets itrf ecef enu local");
      const bool defines_axes = std::ranges::count(line->text, ':') > 1 && has_pair(roles_of(names), Role::x) &&
                                has_pair(roles_of(names), Role::east);
      if (has_position(whole) && as_wide && !prose && !has_label) return use(*line, whole);
      const bool leads = !names.empty() && (line->text.starts_with(names[0].text) || (has_label && names.size() > 2));
      // This is as in "x: east, y: north, z: up".
      if (defines_axes) std::erase_if(names, [](const ColumnName& name) { return role_of(name) <= Role::z; });
      if (has_position(names) && (leads || names.size() == row_width(names.size()) || (prose && names.size() > 2))) {
        return use_names_within(*line, names);
      }
      // Its width is then refused at the first row.
      if (has_position(whole) && !prose && (is_known(whole[0]) || names.size() > 2)) return use(*line, whole);
      if (as_wide && !prose && is_faulty_heading(whole)) broken = &*line;
    }
    if (const auto [names, line] = numbered_names(lines_); has_position(names)) return use_names_within(*line, names);
    if (broken != nullptr) refuse_as_layout_header(file_, broken->number);
  }

  /// CASA's configuration files state their axes and their centre in comments.
  void read_casa_keywords() {
    for (const LeadingLine& line : lines_) {
      const std::size_t equals = line.text.find('=');
      if (!line.is_comment || equals == std::string::npos) continue;
      const std::string key = lower_case(trim(std::string_view(line.text).substr(0, equals)));
      const std::string value = lower_case(trim(std::string_view(line.text).substr(equals + 1)));
      if (key == "coordsys") {
        if (!value.starts_with("loc") && !value.starts_with("xyz")) {
          fail(line.number, fmt::format("coordsys is {}; expected XYZ or LOC, so convert the positions to ITRF or to "
                                        "longitude, latitude and height",
                                        excerpt(value)));
        }
        casa_axes_ = value.starts_with("loc") ? Role::east : Role::x;
      } else if (key == "cofa") {
        try {
          const std::vector<double> place = parse_list(fmt::format("[{}]", value));
          if (place.size() != 2 || std::abs(place[0]) > 360 || std::abs(place[1]) > 90) throw BadText("");
          columns_.site = {place[0] * degree, place[1] * degree, 0};
        } catch (const BadText&) {
          fail(line.number, "expected COFA=LONGITUDE,LATITUDE in degrees");
        }
      }
    }
  }

  void follow_casa() {
    // Its fifth column is the pad, and its sixth the antenna's own name.
    if (columns_.header_line == 0 && roles_.back() == Role::mount) {
      const Fields row = split_row(file_.line(), 6);
      if (row.size() == 6 && roles_[4] == Role::name && find_mount(row[5]) == Mount::unknown) {
        roles_[4] = Role::unknown;
        roles_[5] = Role::name;
      }
    }
    for (Role& role : roles_) {
      if (role <= Role::z && casa_axes_ == Role::east) role = plus(role, 3);
    }
  }

  void drop_second_names() {
    for (const Role role : {Role::name, Role::number, Role::id}) {
      std::optional<std::size_t> best;
      for (std::size_t k = 0; k < roles_.size(); ++k) {
        if (roles_[k] != role) continue;
        if (!best) {
          best = k;
        } else if (heading_[k].name != heading_[*best].name) {
          const bool better = role_and_rank(heading_[k]) < role_and_rank(heading_[*best]);
          roles_[better ? std::exchange(*best, k) : k] = Role::unknown;
        }
      }
    }
  }

  bool first_row_is_itrf() const {
    const Fields row = split_row(file_.line(), roles_.size());
    double square = 0;
    for (std::size_t k = 0; k < std::min(row.size(), roles_.size()); ++k) {
      try {
        if (roles_[k] <= Role::z)
          square += std::pow(parse_number(row[k]) * unit_of(heading_[k], Quantity::length, 1), 2);
      } catch (const BadText& problem) {
        file_.fail(k, heading_[k].text, problem.what());
      }
    }
    return is_itrf_radius(std::sqrt(square));
  }

  /// Keeps one set of coordinates, and returns its first role. A table may give each position in several ways.
  Role choose_coordinates() {
    const bool xyz = has_pair(roles_, Role::x);
    const bool local = has_pair(roles_, Role::east);
    const Role first = xyz && (!local || first_row_is_itrf()) ? Role::x : local ? Role::east : Role::longitude;
    Role third = plus(first, 2);
    // "east north z" and "x y height" are both met.
    for (const Role other : {Role::up, Role::height, Role::z}) {
      if (!has(roles_, third) && has(roles_, other) && !(other == Role::z && xyz)) third = other;
    }
    const Role kept = first == Role::x && third != Role::z ? Role::east : first;
    for (Role& role : roles_) {
      if (role > Role::height) continue;
      role = role == first            ? kept
             : role == plus(first, 1) ? plus(kept, 1)
             : role == third          ? plus(kept, 2)
                                      : Role::unknown;
    }
    return kept;
  }

  /// The name that an unknown column was probably meant to have, of one that is missing; or nothing.
  std::string_view meant_for(const ColumnName& column, Role first_axis) const {
    const bool short_of_third = !has(roles_, plus(first_axis, 2));
    if (short_of_third && is_reversed_axis(column)) return "up";
    if (short_of_third && column.name.size() <= 3 && column.name.find_first_of("uz") != std::string::npos) return "up";
    for (const auto& [role, names] : spellings) {
      const bool is_third = role == Role::up || role == Role::height;
      if (is_third ? !short_of_third : role < Role::diameter || has(roles_, role)) continue;
      for (const std::string_view name : split(names, Separator::blanks)) {
        // Another first letter makes another word, as "count" is beside "mount".
        if (column.name.starts_with(name[0]) && is_misspelling(column.name, name)) return name;
      }
    }
    return {};
  }

  void check_others(Role first_axis) const {
    Fields ignored;
    for (std::size_t k = 0; k < roles_.size(); ++k) {
      const std::string shown = excerpt(heading_[k].text);
      if (roles_[k] != Role::unknown && std::ranges::count(roles_, roles_[k]) > 1) {
        fail(heading_line_, fmt::format("column {} and a later one hold the same thing", shown));
      }
      if (is_known(heading_[k])) continue;
      if (const std::string_view meant = meant_for(heading_[k], first_axis); !meant.empty()) {
        fail(heading_line_,
             fmt::format("column {} is unknown; write '{}' if it is that, or else a name less like it", shown, meant));
      }
      if (!heading_[k].text.empty()) ignored.push_back(heading_[k].text);
    }
    warn_of_unknown_columns(file_.where(heading_line_), ignored);
  }

  void read_units(Role first_axis) {
    const auto read_group = [&](Role first, Role last, Quantity quantity, std::string_view subjects, double usual) {
      std::vector<LayoutColumn*> group;
      Heading names;
      for (std::size_t k = 0; k < roles_.size(); ++k) {
        if (roles_[k] < first || roles_[k] > last) continue;
        group.push_back(&columns_.list[k]);
        names.push_back(heading_[k]);
      }
      if (group.empty()) return;
      // A remark on units is about the coordinates.
      const std::vector<double> sizes =
          units_of(file_, subjects.empty() ? LeadingLines() : lines_, heading_line_, names, quantity, subjects, usual);
      for (std::size_t k = 0; k < group.size(); ++k) group[k]->unit = sizes[k];
    };
    constexpr std::string_view positions = "position coordinate offset east north enu xyz";
    if (first_axis == Role::longitude) {
      read_group(Role::longitude, Role::latitude, Quantity::angle, "position coordinate lon", degree);
      read_group(Role::height, Role::height, Quantity::length, "height altitude", 1);
    } else {
      read_group(first_axis, plus(first_axis, 2), Quantity::length, positions, 1);
    }
    read_group(Role::diameter, Role::diameter, Quantity::length, "", 1);
  }

  TextFile& file_;
  LeadingLines lines_;
  Heading heading_;
  Roles roles_;  // Of the heading's columns.
  std::int64_t heading_line_ = 0;
  std::optional<Role> casa_axes_;
  LayoutColumns columns_;
};

}  // namespace

LayoutColumns read_layout_columns(TextFile& file) { return ColumnReader(file).read(); }

void refuse_as_layout_header(const TextFile& file, std::int64_t line) {
  throw InputError(
      fmt::format("{}: is neither an antenna's row nor a header that names x, y, z or east, north, up or longitude, "
                  "latitude, height; mend the names, or write a title as a sentence behind #",
                  file.where(line)));
}

}  // namespace fringekit::detail
