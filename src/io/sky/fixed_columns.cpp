// OSKAR's sky without a format line, in which the number of fields says what they are.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/error.hpp"
#include "io/sky/component_row.hpp"
#include "io/sky/formats.hpp"

namespace fringekit::detail::sky {
namespace {

constexpr std::string_view spectrum_names = "ra_deg dec_deg I Q U V ref_freq_hz spectral_index";
constexpr std::string_view shape_names = "major_arcsec minor_arcsec pa_deg";

/// Blanks, tabs and commas all separate, unless the commas look like decimal ones, which the parser then refuses.
Fields split_with_empty_end(std::string_view line) {
  line = without_comment(line);
  const Separator separator = separator_of(line);
  Fields fields = split(line, separator == Separator::semicolon ? separator : Separator::blanks);
  if (separator != Separator::semicolon && line.find(',') != std::string_view::npos) {
    const bool decimal_commas = fields.size() >= 3 && line.find('.') == std::string_view::npos &&
                                std::all_of(fields.begin(), fields.end(), [](std::string_view field) {
                                  return trim(field, ",") == field && std::count(field.begin(), field.end(), ',') <= 1;
                                });
    if (!decimal_commas) fields = split_at_commas_and_blanks(line);
  }
  return fields;
}

Fields split_row(std::string_view line) {
  Fields fields = split_with_empty_end(line);
  drop_trailing_empty(fields);
  return fields;
}

bool is_row(std::string_view line) {
  if (comment_of(line)) return false;
  const Fields fields = split_row(line);
  // A first row that is damaged must not pass for a title.
  const auto is_value = [](std::string_view field) {
    return looks_numeric(field) || field.starts_with('#') || lower_case(field) == "nan" || lower_case(field) == "inf";
  };
  return fields.size() >= 2 && is_value(fields[0]) &&
         (is_value(fields[1]) || (fields.size() >= 3 && is_value(fields[2])));
}

/// The columns that a line names, if it reads as a table's heading. Units in brackets are left out.
std::optional<ComponentColumns> heading_of(std::string_view line) {
  std::string names;
  bool bracketed = false;
  for (const char c : comment_of(line).value_or(line)) {
    if (!bracketed && c != '(') names += c;
    bracketed = c == '(' || (bracketed && c != ')');
  }
  ComponentColumns columns(names);
  const bool has_declination = columns.has(Quantity::dec) || columns.has(Quantity::dec_degrees);
  return columns.has_right_ascension() && has_declination ? std::optional(std::move(columns)) : std::nullopt;
}

/// Headings of tables whose first two columns would pass for right ascension and declination in degrees.
struct OtherCoordinates {
  std::string_view first_words;  ///< The alternatives, between commas.
  const char* problem;
  bool of_layout = false;
};

constexpr OtherCoordinates other_coordinates[] = {
    {"theta phi", "an antenna's pattern, as CST writes it; pyuvdata can save that as beamfits"},
    {"l b,glon glat,gl gb", "Galactic coordinates; convert them to right ascension and declination"},
    {"az el,az alt,az za,alt az,azimuth elevation", "horizon coordinates; expected right ascension and declination"},
    {"ra rad,ra radians,ra h,ra hours,ra hour", "a right ascension that is not in degrees; convert both coordinates"},
    {"x y,e n,east north", "a layout's positions; expected right ascension and declination", true}};

const OtherCoordinates* other_coordinates_of(std::string_view line) {
  std::string letters = lower_case(line);
  std::ranges::replace_if(
      letters, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  Fields words = split(letters, Separator::blanks);
  std::erase_if(words, [](std::string_view word) { return word == "deg" || word == "degrees" || word == "m"; });
  if (words.size() < 3) return nullptr;
  const std::string start = fmt::format("{} {}", words[0], words[1]);
  for (const OtherCoordinates& other : other_coordinates) {
    if (std::ranges::count(split(other.first_words, Separator::comma), start) > 0) return &other;
  }
  return nullptr;
}

/// The first column that a heading with a name for each field calls something else than it is read as.
std::optional<std::size_t> first_conflict(const ComponentColumns& heading, const ComponentColumns& fixed,
                                          std::size_t fields) {
  for (std::size_t k = 0; heading.all().size() == fields && k < fields; ++k) {
    Quantity named = heading.all()[k].quantity;
    if (named == Quantity::ra) named = Quantity::ra_degrees;
    if (named == Quantity::dec) named = Quantity::dec_degrees;
    if (named != Quantity::unknown && named != fixed.all()[k].quantity) return k;
  }
  return std::nullopt;
}

/// Skips what stands above the first row, and returns the last comment there that reads as a heading.
std::optional<ComponentColumns> skip_to_first_row(TextFile& file) {
  std::optional<ComponentColumns> heading;
  while (file.next_line() && !is_row(file.line())) {
    if (is_empty_row(file.line())) continue;
    if (const auto* other = other_coordinates_of(file.line())) {
      file.fail(fmt::format("the heading {} is that of {}", excerpt(file.line()), other->problem));
    }
    auto named = heading_of(file.line());
    if (comment_of(file.line())) {
      if (named) heading = std::move(named);
    } else if (named) {
      file.fail("this heading needs 'Format =' before it to name the columns, or '#' if they are OSKAR's fixed ones");
    } else {
      skip_title(file);
    }
  }
  return heading;
}

/// A layout has up to six numbers in a row, and its first may be too large for an angle.
bool is_unlike_a_layout(const Fields& fields) {
  constexpr std::ptrdiff_t widest_layout = 6;
  const std::size_t whole_digits = trim(fields[0].substr(0, fields[0].find_first_of(".,e")), "+-").size();
  return std::ranges::count_if(fields, looks_numeric) > widest_layout && whole_digits <= 3;
}

bool is_source_on_sky(const Fields& fields) {
  try {
    if (fields.size() < 3 || !std::all_of(fields.begin(), fields.end(), looks_numeric)) return false;
    const double ra_deg = parse_number(fields[0]);
    return ra_deg >= 0 && ra_deg <= 360 && std::abs(parse_number(fields[1])) <= 90 && parse_number(fields[2]) > 0;
  } catch (const BadText&) {
    return false;
  }
}

}  // namespace

bool has_fixed_columns(const std::filesystem::path& path) { return any_leading_line(path, is_row); }

bool has_fixed_columns_unlike_a_layout(const std::filesystem::path& path) {
  constexpr std::int64_t lines_to_try = 1000;
  if (!has_fixed_columns(path)) return false;
  bool fits = lower_case(path.filename().string()).find("layout") == std::string::npos;
  TextFile file(path);
  for (bool in_rows = false; file.line_number() < lines_to_try && file.next_line();) {
    if (is_row(file.line())) {
      if (!in_rows && is_unlike_a_layout(split_row(file.line()))) return true;
      in_rows = true;
      fits = fits && is_source_on_sky(split_row(file.line()));
    } else if (!in_rows) {
      // The reader of skies is the one that names other angles.
      if (const auto* other = other_coordinates_of(file.line())) return !other->of_layout;
      if (heading_of(file.line())) return true;
      const std::string names = lower_case(comment_of(file.line()).value_or(file.line()));
      for (const std::string_view name : split_at_commas_and_blanks(names)) {
        fits = fits && !name.starts_with("east") && name != "e" && name != "x";
      }
    }
  }
  return fits;
}

Sky read_fixed_columns(const std::filesystem::path& path) {
  const ComponentColumns twelve(fmt::format("{} rm {}", spectrum_names, shape_names));
  const ComponentColumns eleven(fmt::format("{} {}", spectrum_names, shape_names));
  TextFile file(path);
  Collector collector(path);
  std::optional<ComponentColumns> heading = skip_to_first_row(file);
  do {
    if (is_empty_row(file.line()) || comment_of(file.line())) continue;
    Fields fields = split_with_empty_end(file.line());
    const bool has_twelve_cells = fields.size() == 12;
    drop_trailing_empty(fields);
    const std::size_t count = fields.size();
    if (count == 11 && has_twelve_cells) {
      file.fail(11, "pa_deg", "is empty; write 0, or remove the last separator if the row has no rotation measure");
    }
    if (count < 3 || count == 10 || count > 12) {
      file.fail(fmt::format("the row ends at column {}; without a format line, expected 3 to 9, 11 or 12 of: {} rm {}",
                            count, spectrum_names, shape_names));
    }
    const ComponentColumns& columns = count == 11 ? eleven : twelve;
    for (std::size_t k = 0; k < count; ++k) {
      if (fields[k].empty()) file.fail(k, columns.all()[k].name, "is empty; without a format line, write 0");
    }
    if (const auto k = heading ? first_conflict(*heading, columns, count) : std::nullopt) {
      warn(
          fmt::format("{}: column {} is read as {}, though a comment calls it {}; write 'Format =' before the names "
                      "to have them followed",
                      file.where(), *k + 1, columns.all()[*k].name, excerpt(heading->all()[*k].name)));
    }
    heading.reset();
    ComponentRow(file, columns, fields, collector).collect();
  } while (file.next_line());
  return std::move(collector).finish();
}

}  // namespace fringekit::detail::sky
