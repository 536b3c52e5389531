#include "io/sky/component_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "io/text/fields.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Quantity;
using Column = ComponentColumns::Column;

constexpr std::size_t max_columns = 4096;

/// Names in lower case, between blanks; a final * stands for any ending. The first row that fits is taken.
struct Spellings {
  Quantity quantity;
  std::string_view unit;
  std::string_view makesourcedb;
  std::string_view oskar_only;
};

constexpr Spellings spellings[] = {
    {name, "", "name", "component_id"},
    {type, "", "type", ""},
    {patch, "", "patch", ""},
    {group, "", "", "source_id"},
    {frame, "", "reftype", "epoch"},
    {ra, "", "ra", ""},
    {ra_degrees, "", "rad", "ra_deg"},
    {ra_hours, "", "rah", ""},
    {ra_minutes, "", "ram", ""},
    {ra_seconds, "", "ras", ""},
    {dec, "", "dec", ""},
    {dec_degrees, "", "decd", "dec_deg"},
    {dec_minutes, "", "decm", ""},
    {dec_seconds, "", "decs", ""},
    {unmodelled, "", "spectralindex:* ishapelet* qshapelet* ushapelet* vshapelet*", ""},
    {irrelevant, "", "category dummy", ""},
    {i, "jy", "i", "stokesi* stokes_i* i_* int_flux* fint*"},
    {q, "jy", "q", "stokesq* stokes_q* q_*"},
    {u, "jy", "u", "stokesu* stokes_u* u_*"},
    {v, "jy", "v", "stokesv* stokes_v* v_*"},
    {reference_frequency, "hz", "referencefrequency", "referencefreq* reference_freq* reffreq* ref_freq*"},
    {frequency_step, "hz", "", "frequencyinc* frequency_inc* freqinc* freq_inc*"},
    {spectral_terms, "", "spectralindex", "spectral_index spec_idx spi spix alpha*"},
    {logarithmic, "", "logarithmicsi", "log_spec_idx"},
    {curvature, "", "", "spectralcurv* spectral_curv* spec_curv*"},
    {line_width, "hz", "", "linewidth* line_width*"},
    {rotation_measure, "", "rotationmeasure", "rotation_meas* rot_meas* rm*"},
    {polarised_fraction, "", "polarizedfraction polarisedfraction",
     "polarizedfrac* polarisedfrac* polarized_frac* polarised_frac* pol_frac* polf"},
    {polarisation_angle, "deg", "polarizationangle polarisationangle",
     "polarizationang* polarisationang* polarization_ang* polarisation_ang* pol_ang* pola"},
    {reference_wavelength, "m", "referencewavelength", "referencewave* reference_wave* refwave* ref_wave*"},
    {major, "arcsec", "majoraxis", "maj* fwhm_maj* a_arcsec"},
    {minor, "arcsec", "minoraxis", "min* fwhm_min* b_arcsec"},
    {semi_major, "arcsec", "", "semimaj* semi_maj* a"},
    {semi_minor, "arcsec", "", "semimin* semi_min* b"},
    {orientation_is_absolute, "", "orientationisabsolute", ""},
    {orientation, "deg", "orientation", "positionang* position_ang* pos_ang* pa pa_* padeg"},
};

constexpr std::string_view units = "jy mjy ujy hz khz mhz ghz m cm mm rad deg arcmin arcsec mas";

bool is_one_of(std::string_view word, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern) return true;
    patterns.remove_prefix(std::min(patterns.size(), pattern.size() + 1));
  }
  return false;
}

/// In lower case, with an underscore between its words: "Ref. freq. (Hz)" gives ref_freq_hz.
std::string plain_name(std::string_view column_name) {
  std::string word = lower_case(column_name);
  for (std::size_t k = 0; k < word.size(); ++k) {
    const bool full_stop = word[k] == '.' && !looks_numeric(std::string_view(word).substr(k + 1, 1));
    if (full_stop || std::string_view(" -()[]").find(word[k]) != std::string_view::npos) word[k] = '_';
  }
  word.erase(std::unique(word.begin(), word.end(), [](char a, char b) { return a == '_' && b == '_'; }), word.end());
  return std::string(trim(word, "_"));
}

double final_number(std::string_view word) {
  word.remove_prefix(word.find_last_not_of("0123456789.") + 1);
  double value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value;
}

/// The columns of a list are numbered, but for the first: alpha and alpha2, and not alpha and alpha_std.
bool are_of_one_list(const Column& a, const Column& b) {
  const auto letters_of = [](const Column& column) {
    std::string letters = lower_case(column.name);
    std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
    return letters;
  };
  const auto is_numbered = [](const Column& column) {
    return column.name.find_first_of("0123456789") != std::string::npos;
  };
  return (is_numbered(a) && is_numbered(b)) || letters_of(a) == letters_of(b);
}

Column parse_column(std::string_view declaration) {
  const std::size_t equals = declaration.find('=');
  Column column;
  // The brackets round the whole list may have moved with their cells.
  const std::string_view written = trim(declaration.substr(0, equals), " \t(");
  column.name = written.find('(') == std::string_view::npos ? trim(written, " \t)") : written;
  if (equals != std::string_view::npos) column.default_text = trim(declaration.substr(equals + 1), " \t')");
  const std::string word = plain_name(column.name);
  // The open endings would take an uncertainty for the thing itself.
  if (word.find("err") != std::string::npos || word.find("rms") != std::string::npos) return column;
  std::string joined = word;
  std::erase(joined, '_');
  for (const Spellings& known : spellings) {
    // OSKAR's spelling with an underscore, such as spectral_index, is its own.
    const bool ours = is_one_of(joined, known.makesourcedb);
    const bool oskars = is_one_of(word, known.oskar_only);
    if (!ours && !oskars) continue;
    column.quantity = known.quantity;
    column.unit = known.unit;
    column.oskar_only = oskars && (!ours || written.find('_') != std::string_view::npos);
    if (known.quantity == i) column.named_frequency_hz = 1e6 * final_number(word);
    break;
  }
  return column;
}

/// Several columns if blanks part them in a line that has commas too; one if its name is several words.
std::vector<Column> parse_columns(std::string_view declaration) {
  std::vector<Column> columns;
  for (const std::string_view word : split(declaration, Separator::blanks)) {
    columns.push_back(parse_column(word));
    if (columns.back().quantity == unknown) return {parse_column(declaration)};
  }
  if (columns.empty()) columns.emplace_back();
  return columns;
}

/// Without the blanks around each equals sign, which would otherwise part a default from its name.
std::string close_up_defaults(std::string_view list) {
  std::string closed;
  for (const char c : list) {
    while (c == '=' && (closed.ends_with(' ') || closed.ends_with('\t'))) closed.pop_back();
    if (c != ' ' || !closed.ends_with('=')) closed += c;
  }
  return closed;
}

/// Without a comment, and without a spreadsheet's quotes or the `#` of a first cell that it has moved.
std::string cells_of(std::string_view line) {
  std::string cells;
  for (const char c : line) {
    const bool moved_mark = c == '#' && (cells.ends_with(',') || cells.ends_with(';'));
    if (c != '"' && !moved_mark) cells += c;
  }
  return std::string(without_comment(cells));
}

}  // namespace

ComponentColumns::ComponentColumns(std::string_view list) {
  const std::string closed = close_up_defaults(trim(list, " \t"));
  Fields declarations = split(closed);
  drop_trailing_empty(declarations);
  for (const std::string_view declaration : declarations) {
    if (declaration == "(" || declaration == ")") continue;
    for (Column& column : parse_columns(declaration)) {
      is_oskar_ = is_oskar_ || column.oskar_only;
      index_[static_cast<std::size_t>(column.quantity)].push_back(columns_.size());
      columns_.push_back(std::move(column));
    }
    if (columns_.size() > max_columns) break;
  }
  // makesourcedb has RaD and DecD too, but as the first of three columns.
  is_oskar_ = is_oskar_ || (has(ra_degrees) && !has(ra_minutes)) || (has(dec_degrees) && !has(dec_minutes));
}

ComponentColumns ComponentColumns::from_heading(std::string_view line) { return ComponentColumns(cells_of(line)); }

std::optional<ComponentColumns> ComponentColumns::from_format_line(std::string_view line) {
  if (line.find('=') == std::string_view::npos) return std::nullopt;
  std::string cells = close_up_defaults(cells_of(line));
  const std::string lower = lower_case(cells);
  // The keyword begins the first cell or ends the last, unless a spreadsheet has moved that cell.
  const auto is_edge = [](std::string_view text, bool at_end) {
    const std::string_view rest = trim(text);
    return rest.empty() || (at_end ? rest.front() : rest.back()) == ',' ||
           (at_end ? rest.front() : rest.back()) == ';' || (at_end ? text.front() : text.back()) == '\t';
  };
  constexpr std::size_t length = std::string_view("format=").size();
  std::size_t at = lower.find("format=");
  if (at == std::string::npos || !is_edge(std::string_view(lower).substr(0, at), false)) {
    at = lower.rfind("=format");
    if (at == std::string::npos || !is_edge(std::string_view(lower).substr(at + length), true)) return std::nullopt;
  }
  cells.erase(at, length);
  // What is before or after the keyword in a cell of its own is no column.
  return ComponentColumns(trim(cells, " \t,;"));
}

void ComponentColumns::check() const {
  const auto require = [](bool holds, const char* problem) {
    if (!holds) throw BadText(fmt::format("the format line {}", problem));
  };
  if (columns_.size() > max_columns)
    throw BadText(fmt::format("there are more than the limit of {} columns", max_columns));
  const auto has_frequency = [&](std::size_t k) {
    return has(reference_frequency) || columns_[k].named_frequency_hz > 0;
  };
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    const Column& column = columns_[k];
    const std::size_t last = find(column.quantity).back();
    const bool is_list = column.quantity > i || (column.quantity == i && has_frequency(k) && has_frequency(last));
    const bool may_repeat = column.quantity >= unmodelled || (is_list && are_of_one_list(column, columns_[last]));
    if (last != k && !may_repeat) {
      throw BadText(fmt::format("columns {} ({}) and {} ({}) hold the same thing", k + 1, column.name, last + 1,
                                columns_[last].name));
    }
    const std::string word = plain_name(column.name);
    const std::string ending = word.substr(word.rfind('_') + 1);
    if (!column.unit.empty() && ending != column.unit && is_one_of(ending, units)) {
      throw BadText(fmt::format("column {} ({}) names the unit '{}', but is read in '{}'", k + 1, column.name, ending,
                                column.unit));
    }
    require(!lower_case(column.default_text).starts_with("fixed'"),
            "has a fixed value, which is not read; write it as a default, with an empty field in each row");
  }
  require(has(ra) + has(ra_degrees) + has(ra_hours) == 1, "must name one column for the right ascension, such as Ra");
  require(has(dec) + has(dec_degrees) == 1, "must name one column for the declination, such as Dec");
  require(has(i), "must name a column I for the flux");
  require(has(ra_minutes) == has(ra_seconds) && !(has(ra) && has(ra_minutes)),
          "must have RaM and RaS together, with RaH or RaD");
  require(has(dec_minutes) == has(dec_seconds) && !(has(dec) && has(dec_minutes)),
          "must have DecM and DecS together, with DecD");
  require(!(has(major) && has(semi_major)) && !(has(minor) && has(semi_minor)), "names both an axis and half of it");
}

}  // namespace fringekit::detail::sky
