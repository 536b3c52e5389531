#include "io/sky/comments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"
#include "io/text/leading_lines.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Role;

/// Joins the words of names such as "Spectral index", which blanks have parted.
void join_words(Heading& heading) {
  for (std::size_t k = 0; k + 1 < heading.size(); ++k) {
    const ColumnName both = parse_column_name(heading[k].text + " " + heading[k + 1].text);
    if (!heading[k].unit.empty() ||
        !is_named(both,
                  "rightascension stokesi stokesq stokesu stokesv fluxdensity totalflux integratedflux spectralindex "
                  "specindex reffreq reffrequency referencefrequency rotationmeasure majoraxis minoraxis fwhmmajor "
                  "fwhmminor positionangle sourcename sourceid")) {
      continue;
    }
    heading[k] = both;
    heading.erase(heading.begin() + k + 1);
  }
}

/// Makes one name of "flux at 150 MHz", which blanks have parted.
void join_frequencies(Heading& heading) {
  for (std::size_t k = 1; k < heading.size(); ++k) {
    if (!looks_numeric(heading[k].text) || !unit_size(heading[k].unit, Quantity::frequency)) continue;
    const std::size_t flux = k > 1 && is_one_of(heading[k - 1].text, "at @") ? k - 2 : k - 1;
    const std::string& name = heading[flux].text;
    const std::string unit = heading[flux].unit;
    const std::string stem = unit.empty() ? name : heading[flux].name;
    heading[flux] =
        parse_column_name(fmt::format("{}_{}{}", stem, heading[k].text, unit.empty() ? "" : " (" + unit + ")"));
    heading.erase(heading.begin() + flux + 1, heading.begin() + k + 1);
    k = flux;
  }
}

/// The column that a clause of a comment gives a unit for, with the size of that unit.
std::optional<std::pair<Role, double>> unit_stated_by(std::string_view clause) {
  // These are about the making of the list or of the observation, or are of another dimension.
  const std::string text = lower_case(clause);
  const std::string_view subject =
      std::string_view(text).substr(0, std::min(text.find(" in "), text.find_first_of("([")));
  if (has_word(text, "convert* rad/m*") ||
      has_word(subject,
               "limit* cut* thresh* rms noise peak err* beam radius than was were band* field image cell pixel*")) {
    return std::nullopt;
  }
  for (const auto& [quantity, role] : {std::pair{Quantity::flux, i}, {Quantity::frequency, reference_frequency}}) {
    if (const auto size = unit_size(unit_in_prose(clause, quantity), quantity)) return std::pair(role, *size);
  }
  const auto size = unit_size(unit_in_prose(clause, Quantity::angle), Quantity::angle);
  if (!size) return std::nullopt;
  if (has_word(clause, "size* axis axes fwhm* major width*")) return std::pair(major, *size);
  if (has_word(clause, "polari*")) return std::pair(polarisation_angle, *size);
  if (has_word(subject, "hour lst time* duration length observ*")) return std::nullopt;
  if (has_word(clause, "pa angle orientation*")) return std::pair(orientation, *size);
  return *size > degree ? std::optional(std::pair(ra, *size)) : std::nullopt;
}

/// Whether a comment says that the positions are of B1950 or Galactic, and not that they once were.
bool states_other_frame(std::string_view line) {
  if (has_word(line, "j2000 icrs fk5 convert* precess* from was were name* select* cut* centre center")) return false;
  return has_word(line, "b1950 fk4") || (has_word(line, "equinox epoch") && has_word(line, "1950")) ||
         (has_word(line, "galactic") && has_word(line, "coord* frame"));
}

Fields clauses_of(std::string_view text) {
  Fields clauses;
  while (!text.empty()) {
    const std::size_t end = std::min({text.find_first_of(",;"), text.find(". "), text.find(" and "), text.size()});
    clauses.push_back(trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return clauses;
}

/// Whether words in brackets, such as "all point sources", say nothing of a unit.
bool is_remark(std::string_view text) {
  const std::string apart = with_blanks_for(text, "/");
  const Fields words = split(apart, Separator::blanks);
  return words.size() > 2 && std::ranges::none_of(words, is_unit) && !has_word(text, "log* unit* k kelvin mag*");
}

bool is_same_size(double a, double b) { return std::abs(a / b - 1) < 1e-9; }

bool hints_at(const ColumnName& name, std::string_view patterns) {
  return has_word(with_blanks_for(name.text, "_-"), patterns);
}

bool hints_at_ra(const ColumnName& name) { return hints_at(name, "ra raj* radeg alpha"); }
bool hints_at_dec(const ColumnName& name) { return hints_at(name, "de dec decl dej* decj* dedeg decdeg delta"); }

/// Whether words as many as a row's fields are names, although the coordinates' are unknown, and not a title.
bool is_evidently_heading(const Heading& words) {
  if (words.size() < 3 || is_prose(words) || std::ranges::any_of(words, looks_numeric, &ColumnName::text)) return false;
  if (std::ranges::any_of(words, hints_at_ra) && std::ranges::any_of(words, hints_at_dec)) return true;
  const auto is_like_name = [](const ColumnName& word) {
    return word.text.find('_') != std::string::npos || hints_at(word, "err error rms sigma snr");
  };
  return identify_column(words[2], false).role == i && std::ranges::any_of(words, is_like_name);
}

/// Whether such a heading says what `columns` do, once its first two names are taken for the coordinates.
bool agrees_but_for_coordinates(Heading heading, const ComponentColumns& columns) {
  if (hints_at_dec(heading[0]) || hints_at_ra(heading[1])) return false;
  heading[0] = {"ra", "ra", heading[0].unit};
  heading[1] = {"dec", "dec", heading[1].unit};
  return agrees_with(heading, columns);
}

}  // namespace

bool is_commented_row(std::string_view line) {
  const auto comment = comment_of(line);
  return comment && looks_numeric(*comment) &&
         comment->find_first_not_of("0123456789+-.,eE \t") == std::string_view::npos;
}

std::optional<Heading> heading_in(std::string_view line, std::size_t fields) {
  constexpr std::string_view fillers = "and are is the of for with from then column columns each row";
  if (is_commented_row(line)) return std::nullopt;
  std::string text(comment_of(line).value_or(line));
  // This is much quicker than what follows, and settles most comments and rows.
  if (!has_word(with_blanks_for(text, "|\"_"), "de* glat lat b")) return std::nullopt;
  if (comment_of(line)) std::erase(text, '"');
  std::ranges::replace(text, '|', ',');
  // A sentence counts only if it does no more than list the columns.
  const bool is_sentence = comment_of(line) && has_word(text.substr(text.find(':') + 1), fillers);
  if (is_sentence) {
    const std::string words = with_blanks_for(std::exchange(text, {}), ",;.");
    for (const std::string_view word : split(words, Separator::blanks)) {
      if (!is_one_of(lower_case(word), fillers)) text += fmt::format("{} ", word);
    }
  }
  Heading heading = split_heading(text);
  join_frequencies(heading);
  // A line that has a number so early is a row, or gives a position.
  const auto first_number = std::ranges::find_if(heading, looks_numeric, &ColumnName::text);
  if (first_number != heading.end() && (first_number - heading.begin() < 3 || !comment_of(line))) return std::nullopt;
  if (separator_of(text) == Separator::blanks && heading.size() != fields) join_words(heading);
  const ComponentColumns columns(heading);
  if (!columns.has_position() || (is_sentence && (columns.has(unknown) || !columns.has(i)))) return std::nullopt;
  const bool fits_row = heading.size() == fields || heading.size() + 4 == fields;
  const bool is_mostly_known = columns.has(i) && 2 * columns.find(unknown).size() < heading.size();
  return !comment_of(line) || fits_row || is_mostly_known ? std::optional(std::move(heading)) : std::nullopt;
}

bool agrees_with(const Heading& heading, const ComponentColumns& columns) {
  if (heading.size() > columns.all().size()) return false;
  const ComponentColumns named(heading);
  // With all of these in their places, the remaining names may be any.
  const bool is_evident = named.has(q) && named.has(u) && named.has(v);
  for (std::size_t k = 0; k < heading.size(); ++k) {
    const Column& said = named.all()[k];
    const Column& read = columns.all()[k];
    const bool is_free = said.role == unknown || is_one_of(said.key, "a b");
    const bool is_only_flux =
        heading.size() == 3 && read.role == i && said.role == unknown &&
        !is_one_of(said.key, "log* lg* mag* t tb tk tbk temp* z redshift fluxerr* err* rms snr") &&
        said.key.find("peak") == std::string::npos;
    if (said.role != read.role && !(is_free && is_evident) && !is_only_flux) return false;
    const bool is_position = said.role == ra || said.role == dec;
    if (is_position && frame_named_by(said.key.substr(0, said.key.find("fk5j"))) != columns.facts().frame) return false;
    if (said.key.find("fk5j") != std::string::npos && said.key != read.key) return false;
    if (said.named_frequency_hz != read.named_frequency_hz) return false;
    if (said.unit.empty() || said.unit == read.unit || read.role == rotation_measure || read.role == spectral_terms)
      continue;
    if (is_remark(said.unit)) continue;
    const auto fits = [&](Quantity quantity) {
      return is_same_size(unit_size(said.unit, quantity).value_or(0), read.scale);
    };
    if (!fits(Quantity::angle) && !fits(Quantity::flux) && !fits(Quantity::frequency)) return false;
  }
  return true;
}

void refuse_other_heading(const TextFile& file, const ComponentColumns& columns) {
  const auto heading = heading_in(file.line());
  if (!heading || agrees_with(*heading, columns)) return;
  file.fail(
      "this heading names other columns or units than the rows above it have; put each table in a file of its own");
}

void refuse_unread_heading(const std::filesystem::path& path, const ComponentColumns& columns) {
  TextFile file(path);
  Heading heading;
  std::int64_t line = 0;
  while (file.next_line() && (comment_of(file.line()) || count_numbers(file.line()) < 3)) {
    if (trim(file.line(), " \t#-=,;").empty() || is_commented_row(file.line())) continue;
    const std::string text = lower_case(file.line());
    if (has_word(text, "flux*") && text.find("dec") < text.find(" ra") && has_word(text, "dec") &&
        has_word(text, "ra") && !has_word(text, "sort* select* limit* range* strip")) {
      file.fail(
          "the comment puts Dec before RA; to have that followed, write it as a heading, such as '# dec ra flux'");
    }
    heading = split_heading(file.line());
    line = file.line_number();
  }
  if (heading.size() != split_at_commas_and_blanks(without_comment(file.line())).size()) return;
  // The first two words of a sentence are too often "flux" or the like.
  for (std::size_t k = 2; k < std::min(heading.size(), columns.all().size()); ++k) {
    // This is an amount, as in "sources above 10 mJy".
    if (looks_numeric(heading[k].text)) continue;
    const Column said = identify_column(heading[k], false);
    // A lone s stands for the seconds of a position.
    const bool is_moved =
        (said.role == i || said.role == spectral_terms) && said.role != columns.all()[k].role && said.key != "s";
    if (!is_moved && unit_size(said.unit, Quantity::flux).value_or(1) == 1) continue;
    throw InputError(
        fmt::format("{}: column {} ({}) would be read as {} in its usual unit; to have the heading "
                    "followed, name the coordinates in it, as in 'ra_deg dec_deg'",
                    file.where(line), k + 1, said.name, columns.all()[k].name));
  }
  const bool position_leads = columns.all()[0].role == ra;
  if (!position_leads || !is_evidently_heading(heading) || agrees_but_for_coordinates(heading, columns)) return;
  throw InputError(
      fmt::format("{}: the heading has no known names for the coordinates, so the columns would be read as OSKAR's RA "
                  "and Dec in degrees, I, Q, U and V; to have it followed, name them as in 'ra_deg dec_deg'",
                  file.where(line)));
}

void refuse_contrary_comments(const std::filesystem::path& path, const ComponentColumns& columns) {
  const bool frame_is_assumed =
      columns.facts().frame == Frame{} && !columns.has(frame) && is_one_of(columns.first(ra).key, "ra rad rah");
  std::optional<std::string> about_positions;
  TextFile file(path);
  while (file.next_line() && (comment_of(file.line()) || count_numbers(file.line()) < 3)) {
    if (is_commented_row(file.line())) continue;
    if (file.line().find("= format") != std::string_view::npos || lower_case(file.line()).starts_with("format") ||
        heading_in(file.line())) {
      continue;
    }
    if (frame_is_assumed && states_other_frame(file.line())) {
      file.fail(
          "the comment names another frame than J2000; to have the positions converted, name it in a heading, such as "
          "'ra_b1950 dec_b1950 flux' or 'glon glat flux'");
    }
    for (const std::string_view clause : clauses_of(comment_of(file.line()).value_or(file.line()))) {
      const auto stated = unit_stated_by(clause);
      if (!stated || !columns.has(stated->first)) continue;
      const Column& column = columns.first(stated->first);
      if (!column.unit.empty() || is_same_size(stated->second, column.scale)) continue;
      const std::string message = fmt::format(
          "{}: {} is not the unit that column {} is read in; state the units in the columns' names, as in "
          "'# ra_rad dec_rad flux_mJy'",
          file.where(), excerpt(clause), excerpt(column.name));
      if (stated->first != ra) throw InputError(message);
      about_positions = message;
    }
  }
  // A sexagesimal position has its own unit.
  if (about_positions && columns.first(ra).scale == degree && file.line().find(':') == std::string_view::npos) {
    throw InputError(*about_positions);
  }
}

}  // namespace fringekit::detail::sky
