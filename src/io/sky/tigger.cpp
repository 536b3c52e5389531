// Tigger's text tables.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>

#include "io/sky/comments.hpp"
#include "io/sky/formats.hpp"
#include "io/sky/table.hpp"

namespace fringekit::detail::sky {
namespace {

constexpr std::string_view default_format =
    "name ra_h ra_m ra_s dec_d dec_m dec_s i q u v spi rm emaj_s emin_s pa_d freq0 tags...";

using ColumnIndex = std::optional<std::size_t>;

struct AngleColumn {
  ColumnIndex column;
  double unit_rad = 1;
};

/// The names after `#format:`.
std::optional<std::string> format_of(std::string_view line) {
  std::string words = lower_case(comment_of(line).value_or(line).substr(0, 6));
  if (words != "format") return std::nullopt;
  words = lower_case(line);
  std::erase(words, '"');
  const std::string_view rest = trim(std::string_view(words).substr(words.find("format") + 6));
  // Without a position it is prose.
  if (!rest.starts_with(':') || rest.find("ra_") == std::string_view::npos) return std::nullopt;
  return std::string(without_comment(rest.substr(1)));
}

Fields split_fields(std::string_view line) {
  line = without_comment(line);
  // Blanks are the rule, and tags hold commas, so other separators count only where they give more fields.
  Fields fields = split(line, Separator::blanks);
  Fields others = split(line);
  const bool padded = std::any_of(fields.begin(), fields.begin() + std::min<std::ptrdiff_t>(2, std::ssize(fields)),
                                  [](std::string_view field) { return field.ends_with(',') || field.ends_with(';'); });
  if (padded || (fields.size() < 3 && others.size() > fields.size())) fields = std::move(others);
  while (!fields.empty() && is_empty_row(fields.back())) fields.pop_back();
  if (!fields.empty()) fields.back() = trim(fields.back(), ",;");
  return fields;
}

/// A name, then hours, minutes, seconds, degrees, minutes, seconds and a flux.
bool is_default_row(std::string_view line) {
  const Fields fields = comment_of(line) ? Fields{} : split_fields(line);
  if (fields.size() < 8 || !std::all_of(fields.begin() + 1, fields.begin() + 8, looks_numeric)) return false;
  const auto is_whole = [&](int k) { return fields[k].size() <= 3 && fields[k].find('.') == std::string_view::npos; };
  // With a number for a name, it could be OSKAR's.
  const bool named = fields[0].find_first_not_of("0123456789+-.,eE") != std::string_view::npos || fields.size() > 13;
  return named && lower_case(fields[0]) != "nan" && !fields[0].starts_with('#') && is_whole(1) && is_whole(2) &&
         is_whole(4) && is_whole(5);
}

/// SAGECal's rows are like Tigger's default ones, but have sizes in radians, and may have two more spectral terms.
bool is_sagecal_row(const Fields& fields) {
  if (fields.size() < 17 || !std::all_of(fields.begin() + 1, fields.end(), looks_numeric)) return false;
  if (fields.size() == 19) return true;
  constexpr double widest_rad = 0.05;
  const double size = std::max(parse_number(fields[13]), parse_number(fields[14]));
  // A shapelet's name starts with S, and its size is a factor.
  return (size > 0 && size < widest_rad) || (fields[0].starts_with('S') && size == 1);
}

class Table {
 public:
  Table(const TextFile& file, std::string_view format) : file_(file) {
    for (std::string_view name : split_fields(format)) {
      absorbs_rest_ = name.ends_with("...");
      if (absorbs_rest_) name.remove_suffix(3);
      unread_.emplace(name, names_.size());
      names_.emplace_back(name);
    }
    name_ = take("name");
    ra_ = take_angle("ra", {"rad", "d", "h"});
    ra_parts_ = {take("ra_m"), take("ra_s")};
    dec_ = take_angle("dec", {"rad", "d"});
    dec_parts_ = {take("dec_m"), take("dec_s")};
    dec_sign_ = take("dec_sign");
    stokes_ = {take("i"), take("q"), take("u"), take("v")};
    fraction_ = take("pol_frac");
    polarisation_angle_ = take_angle("pol_pa", {"d", "rad"});
    rotation_measure_ = take("rm");
    frequency_ = take("freq0");
    for (std::size_t k = 0; k < terms_.size(); ++k) terms_[k] = take(k == 0 ? "spi" : fmt::format("spi{}", k + 1));
    const std::initializer_list<std::string_view> any_unit{"rad", "d", "m", "s", "h"};
    shape_ = {take_angle("emaj", any_unit), take_angle("emin", any_unit), take_angle("pa", any_unit)};
    if (!ra_.column || !dec_.column || !stokes_[0]) {
      file.fail("the format line must name ra_h, ra_d or ra_rad; dec_d or dec_rad; and i");
    }
    if (shape_[0].column.has_value() != shape_[1].column.has_value()) {
      file.fail("the format line must name both of a Gaussian's axes, such as emaj_s and emin_s, or neither");
    }
    Fields unknown;
    for (const auto& [name, column] : unread_) {
      const bool means_nothing = name == "tags" || name == "dummy" || name == "-" || name.starts_with(':');
      if (means_nothing || name.find("_err") != std::string::npos) continue;
      const bool is_spare_position = is_one_of(name, "ra_d ra_h dec_d");
      if (may_change_source(name) ||
          (is_one_of(name, "ra_* dec_* spi* sip* pol_* em* fre* frq*") && !is_spare_position)) {
        file.fail(
            column, name,
            "is not one of Tigger's, but looks as if it would change the sources; correct it, or call it 'dummy'");
      }
      unknown.push_back(name);
    }
    warn_of_unknown_columns(file.where(), unknown);
  }

  /// From the file's present line.
  Source read_source() {
    fields_ = split_fields(file_.line());
    if (fields_.size() > names_.size() && !absorbs_rest_) {
      file_.fail(fmt::format("the row has {} fields, but the format line names {}", fields_.size(), names_.size()));
    }
    Source source;
    source.name = text(name_);
    refuse_summary(source.name);
    source.direction = {position_rad(ra_, ra_parts_, ra_.column, 360),
                        position_rad(dec_, dec_parts_, dec_sign_ ? dec_sign_ : dec_.column, 90)};
    source.stokes_jy = {required(stokes_[0]), number(stokes_[1]), number(stokes_[2]), number(stokes_[3])};
    read_fraction(source.stokes_jy);
    read_spectrum(source);
    source.shape = make_ellipse(angle_rad(shape_[0]), angle_rad(shape_[1]), angle_rad(shape_[2]));
    return source;
  }

 private:
  ColumnIndex take(const std::string& name) {
    if (unread_.count(name) > 1) file_.fail(fmt::format("the format line names {} twice", name));
    const auto node = unread_.extract(name);
    return node ? ColumnIndex(node.mapped()) : std::nullopt;
  }

  AngleColumn take_angle(std::string_view name, std::initializer_list<std::string_view> units) {
    for (const std::string_view unit : units) {
      const ColumnIndex column = take(fmt::format("{}_{}", name, unit));
      if (!column) continue;
      if (unit == "rad") return {column, 1};
      return {column, unit == "h" ? 15 * degree : unit == "d" ? degree : unit == "m" ? 60 * arcsecond : arcsecond};
    }
    return {};
  }

  [[noreturn]] void fail(ColumnIndex column, std::string_view problem) const {
    if (!column) file_.fail(problem);
    file_.fail(*column, names_[*column], problem);
  }

  std::string_view text(ColumnIndex column) const { return column && *column < fields_.size() ? fields_[*column] : ""; }

  double parse(ColumnIndex column, std::string_view field) const {
    try {
      return parse_number(field);
    } catch (const BadText& problem) {
      fail(column, problem.what());
    }
  }
  double required(ColumnIndex column) const { return parse(column, text(column)); }
  double number(ColumnIndex column) const { return text(column).empty() ? 0 : required(column); }
  double angle_rad(const AngleColumn& angle) const { return number(angle.column) * angle.unit_rad; }

  double position_rad(const AngleColumn& whole, const std::array<ColumnIndex, 2>& parts, ColumnIndex sign,
                      double limit_deg) const {
    double size = std::abs(required(whole.column));
    for (int k = 0; k < 2; ++k) {
      const double part = parts[k] ? required(parts[k]) : 0;
      if (part < 0 || part > 60) fail(parts[k], fmt::format("{} is not from 0 to 60", part));
      size += part / (k == 0 ? 60 : 3600);
    }
    if (size * whole.unit_rad > limit_deg * degree * (1 + 1e-6)) {
      fail(whole.column, fmt::format("the angle is beyond {} degrees", limit_deg));
    }
    if (text(sign).empty()) fail(sign, "is empty; expected + or -");
    return std::min(size * whole.unit_rad, limit_deg * degree) * (text(sign).starts_with('-') ? -1 : 1);
  }

  void read_fraction(StokesFlux& flux) const {
    const std::string_view field = text(fraction_);
    if (field.empty()) return;
    const bool percent = field.ends_with('%');
    const double linear_jy = flux[0] * parse(fraction_, field.substr(0, field.size() - percent)) / (percent ? 100 : 1);
    const double turn_rad = 2 * angle_rad(polarisation_angle_);
    if (!std::isfinite(linear_jy) || !std::isfinite(turn_rad))
      fail(fraction_, "the polarised flux or its angle is too large");
    flux[1] = linear_jy * std::cos(turn_rad);
    flux[2] = linear_jy * std::sin(turn_rad);
  }

  void read_spectrum(Source& source) {
    std::vector<double> terms(terms_.size());
    std::transform(terms_.begin(), terms_.end(), terms.begin(), [&](ColumnIndex column) { return number(column); });
    set_natural_log_terms(source, std::move(terms));
    source.spectral_terms.shrink_to_fit();
    source.rotation_measure_rad_per_m2 = number(rotation_measure_);
    source.reference_frequency_hz = text(frequency_).empty() ? first_frequency_hz_ : required(frequency_);
    if (source.reference_frequency_hz < 0) fail(frequency_, "is negative");
    if (first_frequency_hz_ == 0) first_frequency_hz_ = source.reference_frequency_hz;
    if (source.reference_frequency_hz == 0 &&
        (!source.spectral_terms.empty() || source.rotation_measure_rad_per_m2 != 0)) {
      fail(frequency_, "a spectral index or rotation measure needs a freq0 above 0, in Hz");
    }
  }

  const TextFile& file_;
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t> unread_;
  bool absorbs_rest_ = false;
  ColumnIndex name_, dec_sign_, fraction_, rotation_measure_, frequency_;
  AngleColumn ra_, dec_, polarisation_angle_;
  std::array<ColumnIndex, 2> ra_parts_, dec_parts_;
  std::array<ColumnIndex, 4> stokes_;
  std::array<ColumnIndex, 9> terms_;
  std::array<AngleColumn, 3> shape_;
  Fields fields_;
  double first_frequency_hz_ = 0;  ///< Stands in where a row has none.
};

}  // namespace

bool has_tigger_format_line(const std::filesystem::path& path) {
  return any_leading_line(path, [](std::string_view line) { return format_of(line).has_value(); });
}

bool is_tigger_heading(std::string_view line) {
  const std::string text = lower_case(comment_of(line).value_or(""));
  const Fields names = split_fields(text);
  const Fields usual = split_fields(default_format);
  return names.size() >= 8 && std::ranges::mismatch(names, usual).in1 == names.end();
}

bool has_tigger_rows(const std::filesystem::path& path) { return any_leading_line(path, is_default_row); }

Sky read_tigger_table(const std::filesystem::path& path, const SkyOptions& /*options*/) {
  TextFile file(path);
  Collector collector(path);
  std::optional<Table> table;
  bool has_format = false;
  while (file.next_line()) {
    if (const auto format = format_of(file.line())) {
      table.emplace(file, *format);
      has_format = true;
      continue;
    }
    if (is_empty_row(file.line()) || comment_of(file.line())) continue;
    if (!table && is_default_row(file.line())) table.emplace(file, default_format);
    if (!table) {
      skip_title(file);
      continue;
    }
    try {
      if (!has_format && is_sagecal_row(split_fields(file.line()))) file.fail(sagecal_refusal);
      collector.add(table->read_source());
    } catch (const BadText& problem) {
      file.fail(problem.what());
    }
  }
  // Only a format line can give Tigger's columns other places, and nothing can give I and freq0 other units.
  if (!has_format) refuse_unread_heading(path, ComponentColumns(split_heading(default_format)));
  refuse_contrary_comments(path, ComponentColumns("Ra, I, freq0"));
  return std::move(collector).finish();
}

}  // namespace fringekit::detail::sky
