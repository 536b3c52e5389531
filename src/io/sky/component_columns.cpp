#include "io/sky/component_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

using enum Quantity;

/// Names in lower case, between blanks; a final * stands for any ending.
struct Spellings {
  Quantity quantity;
  std::string_view makesourcedb;
  std::string_view oskar_only;
};

constexpr Spellings spellings[] = {
    {name, "name", "component_id"},
    {type, "type", ""},
    {patch, "patch", ""},
    {frame, "reftype", "epoch"},
    {ra, "ra", ""},
    {ra_degrees, "rad", "ra_deg"},
    {ra_hours, "rah", ""},
    {ra_minutes, "ram", ""},
    {ra_seconds, "ras", ""},
    {dec, "dec", ""},
    {dec_degrees, "decd", "dec_deg"},
    {dec_minutes, "decm", ""},
    {dec_seconds, "decs", ""},
    {i, "i", "stokesi stokes_i i_jy i_pol_jy"},
    {q, "q", "stokesq stokes_q q_jy q_pol_jy"},
    {u, "u", "stokesu stokes_u u_jy u_pol_jy"},
    {v, "v", "stokesv stokes_v v_jy v_pol_jy"},
    {reference_frequency, "referencefrequency", "referencefreq reference_frequency reffreq ref_freq ref_freq_hz"},
    {spectral_terms, "spectralindex", "spectral_index spec_idx alpha"},
    {logarithmic, "logarithmicsi", "log_spec_idx"},
    {major, "majoraxis", "maj major major_axis a_arcsec"},
    {minor, "minoraxis", "min minor minor_axis b_arcsec"},
    {semi_major, "", "semimajoraxis semi_major"},
    {semi_minor, "", "semiminoraxis semi_minor"},
    {orientation, "orientation", "positionangle position_angle pos_ang pa pa_deg"},
    {orientation_is_absolute, "orientationisabsolute", ""},
    {unmodelled,
     "rotationmeasure polarizedfraction polarisedfraction spectralindex:* ishapelet* qshapelet* ushapelet* vshapelet*",
     "rm rm_* rot_meas* pol_frac* spectralcurvature spectral_curv* spec_curv* linewidth line_width* frequencyinc* "
     "frequency_inc* freqinc* freq_inc*"},
    // The angle and wavelength act only through a polarised fraction or a rotation measure.
    {irrelevant, "category dummy polarizationangle polarisationangle referencewavelength",
     "source_id pol_ang* reference_wave* ref_wave*"},
};

bool is_one_of(std::string_view word, std::string_view patterns) {
  const Fields each = split(patterns, Separator::blanks);
  return std::any_of(each.begin(), each.end(), [&](std::string_view pattern) {
    return pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern;
  });
}

/// The part of a format line that lists the columns.
std::optional<std::string_view> column_list(std::string_view line) {
  const auto is_keyword = [](std::string_view text) { return lower_case(trim(text, " \t,;")) == "format"; };
  const std::size_t first = line.find('=');
  if (first == std::string_view::npos) return std::nullopt;
  if (is_keyword(line.substr(0, first))) return line.substr(first + 1);
  const std::size_t last = line.rfind('=');
  if (is_keyword(line.substr(last + 1))) return line.substr(0, last);
  return std::nullopt;
}

}  // namespace

std::optional<ComponentColumns> ComponentColumns::from_format_line(std::string_view line) {
  if (line.find('=') == std::string_view::npos) return std::nullopt;
  // A spreadsheet quotes the cells, the first with the keyword in it.
  std::string bare(line);
  std::erase(bare, '"');
  const auto list = column_list(without_comment(bare));
  if (!list) return std::nullopt;
  Fields declarations = split(trim(*list, " \t()"));
  drop_trailing_empty(declarations);
  ComponentColumns columns;
  for (const std::string_view declaration : declarations) columns.add(declaration);
  return columns;
}

void ComponentColumns::add(std::string_view declaration) {
  const std::size_t equals = declaration.find('=');
  Column column{std::string(trim(declaration.substr(0, equals))), "", unknown};
  if (equals != std::string_view::npos) column.default_text = trim(declaration.substr(equals + 1), " \t'");
  const std::string word = lower_case(column.name);
  std::string joined = word;
  std::erase_if(joined, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  for (const Spellings& known : spellings) {
    const bool oskar_only = is_one_of(word, known.oskar_only);
    if (oskar_only || is_one_of(joined, known.makesourcedb)) column.quantity = known.quantity;
    has_oskar_name_ = has_oskar_name_ || oskar_only;
  }
  index_[static_cast<std::size_t>(column.quantity)] = columns_.size();
  columns_.push_back(std::move(column));
}

bool ComponentColumns::is_oskar() const {
  // makesourcedb has RaD and DecD too, but as the first of three columns.
  return has_oskar_name_ || (has(ra_degrees) && !has(ra_minutes)) || (has(dec_degrees) && !has(dec_minutes));
}

void ComponentColumns::check() const {
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    const std::size_t last = find(columns_[k].quantity).value_or(k);
    if (columns_[k].quantity < unmodelled && last != k) {
      throw BadText(fmt::format("columns {} ({}) and {} ({}) hold the same thing", k + 1, columns_[k].name, last + 1,
                                columns_[last].name));
    }
  }
  const auto require = [](bool holds, const char* problem) {
    if (!holds) throw BadText(fmt::format("the format line {}", problem));
  };
  require(has(ra) + has(ra_degrees) + has(ra_hours) == 1, "must name one column for the right ascension, such as Ra");
  require(has(dec) + has(dec_degrees) == 1, "must name one column for the declination, such as Dec");
  require(has(i), "must name a column I for the flux");
  require(has(ra_minutes) == has(ra_seconds) && !(has(ra) && has(ra_minutes)),
          "must have RaM and RaS together, with RaH or RaD");
  require(has(dec_minutes) == has(dec_seconds) && !(has(dec) && has(dec_minutes)),
          "must have DecM and DecS together, with DecD");
  require(!(has(major) && has(semi_major)) && !(has(minor) && has(semi_minor)), "names both an axis and half of it");
}

}  // namespace fringekit::detail
