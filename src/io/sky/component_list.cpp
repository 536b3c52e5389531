// The component lists of WSClean and makesourcedb, and OSKAR's named columns as far as they mean the same.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/sky/component_columns.hpp"
#include "io/sky/formats.hpp"
#include "io/text/angles.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail {
namespace {

constexpr double degree = pi / 180;
constexpr double arcsecond = degree / 3600;
constexpr std::size_t max_sources = 50'000'000;
constexpr std::size_t max_spectral_terms = 32;
constexpr int max_title_lines = 10;

/// A format line behind `#` counts only if it names a position, since it may be prose.
std::optional<ComponentColumns> format_of(std::string_view line) {
  const auto comment = comment_of(line);
  auto columns = ComponentColumns::from_format_line(comment.value_or(line));
  return comment && columns && !columns->has_right_ascension() ? std::nullopt : columns;
}

double parse_size(std::string_view text) {
  const double value = parse_number(text);
  if (value < 0) throw BadText(fmt::format("{} is negative", excerpt(text)));
  return value;
}

std::vector<double> parse_spectral_terms(std::string_view text) {
  std::vector<double> terms = parse_list(text);
  if (terms.size() > max_spectral_terms) {
    throw BadText(fmt::format("has {} terms; the limit is {}", terms.size(), max_spectral_terms));
  }
  return terms;
}

bool parse_is_gaussian(std::string_view text) {
  const std::string word = lower_case(text);
  if (word != "point" && word != "gaussian") {
    throw BadText(fmt::format("components of type {} are not modelled; expected POINT or GAUSSIAN", excerpt(text)));
  }
  return word == "gaussian";
}

bool any_nonzero(const std::vector<double>& values) {
  return std::any_of(values.begin(), values.end(), [](double value) { return value != 0; });
}

/// The present line of a file, read by its columns.
class Row {
 public:
  Row(const TextFile& file, const ComponentColumns& columns)
      : file_(file), columns_(columns), fields_(split(without_comment(file.line()))) {
    drop_trailing_empty(fields_);
    if (fields_.size() > columns.all().size()) {
      file.fail(fmt::format("the row has {} fields, but the format line names {} columns", fields_.size(),
                            columns.all().size()));
    }
  }

  bool defines_patch() const {
    return columns_.has(Quantity::name) && written(Quantity::name).empty() && written(Quantity::type).empty() &&
           !written(Quantity::patch).empty();
  }

  Source source() const {
    Source source;
    source.name = text(Quantity::name);
    source.shape = shape();
    source.direction = direction();
    source.stokes_jy = {required(Quantity::i, parse_number), number(Quantity::q), number(Quantity::u),
                        number(Quantity::v)};
    read_spectrum(source);
    refuse_unmodelled();
    return source;
  }

  bool has_size() const {
    return axis_rad(Quantity::major, Quantity::semi_major) > 0 || axis_rad(Quantity::minor, Quantity::semi_minor) > 0;
  }

 private:
  std::string_view written(Quantity quantity) const {
    const auto column = columns_.find(quantity);
    return column && *column < fields_.size() ? fields_[*column] : std::string_view{};
  }

  std::string_view text(std::size_t column) const {
    return column < fields_.size() && !fields_[column].empty() ? fields_[column] : columns_.all()[column].default_text;
  }

  std::string_view text(Quantity quantity) const {
    const auto column = columns_.find(quantity);
    return column ? text(*column) : std::string_view{};
  }

  [[noreturn]] void fail(Quantity quantity, std::string_view problem) const {
    const std::size_t column = columns_.find(quantity).value_or(0);
    file_.fail(column, columns_.all()[column].name, problem);
  }

  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> required(Quantity quantity, const Parse& parse) const {
    const std::string_view field = text(quantity);
    if (field.empty()) fail(quantity, "has no value, and the format line gives no default");
    try {
      return parse(field);
    } catch (const BadText& problem) {
      fail(quantity, problem.what());
    }
  }

  template <class Parse, class Value>
  Value value_or(Quantity quantity, const Parse& parse, Value otherwise) const {
    return text(quantity).empty() ? otherwise : required(quantity, parse);
  }

  double number(Quantity quantity) const { return value_or(quantity, parse_number, 0.0); }

  /// From one column, or from three, which are joined so that the sign of -00 is kept.
  double angle_rad(Quantity first, Quantity minutes, Quantity seconds, double bare_unit_rad,
                   double (*parse)(std::string_view, double)) const {
    return required(first, [&](std::string_view field) {
      if (!columns_.has(minutes)) return parse(field, bare_unit_rad);
      const char mark = first == Quantity::ra_hours ? 'h' : 'd';
      return parse(fmt::format("{}{}{}m{}s", field, mark, text(minutes), text(seconds)), bare_unit_rad);
    });
  }

  Direction direction() const {
    using enum Quantity;
    const std::string frame_name = lower_case(text(frame));
    if (!frame_name.empty() && frame_name != "j2000" && frame_name != "icrs" && !looks_numeric(frame_name)) {
      fail(frame, fmt::format("positions in {} are not supported; expected J2000 or ICRS", excerpt(text(frame))));
    }
    const Quantity ra_column = columns_.has(ra) ? ra : columns_.has(ra_hours) ? ra_hours : ra_degrees;
    const double ra_unit_rad = columns_.has(ra) ? 1 : columns_.has(ra_hours) ? 15 * degree : degree;
    return {angle_rad(ra_column, ra_minutes, ra_seconds, ra_unit_rad, parse_right_ascension),
            angle_rad(columns_.has(dec) ? dec : dec_degrees, dec_minutes, dec_seconds, columns_.has(dec) ? 1 : degree,
                      parse_declination)};
  }

  void read_spectrum(Source& source) const {
    source.spectral_terms = value_or(Quantity::spectral_terms, parse_spectral_terms, std::vector<double>{});
    source.spectrum =
        value_or(Quantity::logarithmic, parse_boolean, true) ? SpectrumKind::logarithmic : SpectrumKind::ordinary;
    source.reference_frequency_hz = value_or(Quantity::reference_frequency, parse_size, 0.0);
    if (source.reference_frequency_hz > 0) return;
    if (any_nonzero(source.spectral_terms)) fail(Quantity::spectral_terms, "needs a ReferenceFrequency above 0");
    source.spectral_terms.clear();
  }

  double axis_rad(Quantity whole, Quantity half) const {
    return (value_or(whole, parse_size, 0.0) + 2 * value_or(half, parse_size, 0.0)) * arcsecond;
  }

  Ellipse shape() const {
    const Ellipse ellipse{axis_rad(Quantity::major, Quantity::semi_major),
                          axis_rad(Quantity::minor, Quantity::semi_minor), number(Quantity::orientation) * degree,
                          value_or(Quantity::orientation_is_absolute, parse_boolean, columns_.is_oskar())};
    const bool gaussian = value_or(Quantity::type, parse_is_gaussian, ellipse.minor_rad > 0);
    return gaussian && ellipse.major_rad > 0 ? ellipse : Ellipse{};
  }

  void refuse_unmodelled() const {
    for (std::size_t column = 0; column < columns_.all().size(); ++column) {
      if (columns_.all()[column].quantity != Quantity::unmodelled || text(column).empty()) continue;
      try {
        if (any_nonzero(parse_list(text(column)))) {
          throw BadText(
              fmt::format("is {}, but this quantity is not modelled; expected 0 or nothing", excerpt(text(column))));
        }
      } catch (const BadText& problem) {
        file_.fail(column, columns_.all()[column].name, problem.what());
      }
    }
  }

  const TextFile& file_;
  const ComponentColumns& columns_;
  Fields fields_;
};

void check_format_line(const TextFile& file, const ComponentColumns& columns) {
  try {
    columns.check();
  } catch (const BadText& problem) {
    file.fail(problem.what());
  }
  std::vector<std::string> unknown;
  for (const auto& column : columns.all()) {
    if (column.quantity == Quantity::unknown) unknown.push_back(excerpt(column.name));
  }
  if (!unknown.empty())
    warn(fmt::format("{}: unknown columns are ignored: {}", file.where(), fmt::join(unknown, ", ")));
}

void skip_title(const TextFile& file) {
  if (count_numbers(file.line()) >= 3) file.fail("a row comes before the format line");
  warn(fmt::format("{}: {} is taken for a title; start it with # to say so", file.where(), excerpt(file.line())));
}

}  // namespace

bool is_component_list(const std::filesystem::path& path) {
  TextFile file(path);
  for (int titles = 0; titles <= max_title_lines && file.next_line();) {
    if (format_of(file.line())) return true;
    if (!comment_of(file.line()) && !is_empty_row(file.line())) ++titles;
  }
  return false;
}

Sky read_component_list(const std::filesystem::path& path) {
  TextFile file(path);
  Sky sky;
  std::optional<ComponentColumns> columns;
  bool has_plain_format_line = false;
  std::int64_t points_with_size = 0;
  std::int64_t first_point_with_size = 0;
  while (file.next_line()) {
    const bool comment = comment_of(file.line()).has_value();
    // After a plain format line, one behind # has been commented out.
    if (is_empty_row(file.line()) || (comment && has_plain_format_line)) continue;
    if (auto format = format_of(file.line())) {
      check_format_line(file, *format);
      columns = std::move(format);
      has_plain_format_line = !comment;
    } else if (!comment && !columns) {
      skip_title(file);
    } else if (!comment) {
      const Row row(file, *columns);
      if (row.defines_patch()) continue;
      if (sky.sources.size() == max_sources) file.fail(fmt::format("more than the limit of {} sources", max_sources));
      sky.sources.push_back(row.source());
      if (sky.sources.back().shape.major_rad == 0 && row.has_size() && points_with_size++ == 0) {
        first_point_with_size = file.line_number();
      }
    }
  }
  if (points_with_size > 0) {
    warn(fmt::format("{}: a size is ignored because the type is POINT or the other axis is 0 (such rows: {})",
                     file.where(first_point_with_size), points_with_size));
  }
  return sky;
}

}  // namespace fringekit::detail
