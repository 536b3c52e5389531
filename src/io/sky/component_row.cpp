#include "io/sky/component_row.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text/angles.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Quantity;

double parse_size(std::string_view text) {
  const double value = parse_number(text);
  if (value < 0) throw BadText(fmt::format("{} is negative", excerpt(text)));
  return value;
}

/// From one column, or from three, which are joined so that the sign of -00 is kept.
double angle_rad(const ComponentRow& row, Quantity first, Quantity minutes, Quantity seconds, double bare_unit_rad,
                 double (*parse)(std::string_view, double)) {
  return row.required(first, [&](std::string_view field) {
    if (!row.columns().has(minutes)) return parse(field, bare_unit_rad);
    const char mark = first == ra_hours ? 'h' : 'd';
    return parse(fmt::format("{}{}{}m{}s", field, mark, row.text(minutes), row.text(seconds)), bare_unit_rad);
  });
}

Direction direction_of(const ComponentRow& row) {
  const ComponentColumns& columns = row.columns();
  const std::string frame_name = lower_case(row.text(frame));
  // The SKA's epoch may be the date of a measurement.
  const bool is_date = looks_numeric(frame_name) && !frame_name.starts_with("1950");
  if (!frame_name.empty() && frame_name != "j2000" && frame_name != "icrs" && !is_date) {
    row.fail(frame, fmt::format("positions in {} are not supported; expected J2000 or ICRS", excerpt(row.text(frame))));
  }
  const Quantity ra_column = columns.has(ra) ? ra : columns.has(ra_hours) ? ra_hours : ra_degrees;
  const double ra_unit_rad = columns.has(ra) ? 1 : columns.has(ra_hours) ? 15 * degree : degree;
  return {angle_rad(row, ra_column, ra_minutes, ra_seconds, ra_unit_rad, parse_right_ascension),
          angle_rad(row, columns.has(dec) ? dec : dec_degrees, dec_minutes, dec_seconds, columns.has(dec) ? 1 : degree,
                    parse_declination)};
}

Ellipse shape_of(const ComponentRow& row) {
  const auto axis_rad = [&](Quantity whole, Quantity half) {
    return (row.value_or(whole, parse_size, 0.0) + 2 * row.value_or(half, parse_size, 0.0)) * arcsecond;
  };
  const std::string kind = lower_case(row.text(type));
  if (!kind.empty() && kind != "point" && kind != "gaussian") {
    row.fail(type, fmt::format("component {} is of type {}, which is not modelled; expected POINT or GAUSSIAN",
                               excerpt(row.text(name)), excerpt(row.text(type))));
  }
  const double major_rad = axis_rad(major, semi_major);
  const double minor_rad = axis_rad(minor, semi_minor);
  const double position_angle_rad = row.number(orientation) * degree;
  const bool north_at_source = row.value_or(orientation_is_absolute, parse_boolean, row.columns().is_oskar());
  if (kind.empty() ? major_rad > 0 && minor_rad > 0 : kind == "gaussian") {
    return make_ellipse(major_rad, minor_rad, position_angle_rad, north_at_source);
  }
  if (major_rad > 0 || minor_rad > 0) row.note("a size is ignored because the type is POINT or the other axis is 0");
  return {};
}

}  // namespace

void ComponentRow::collect() const {
  const auto is_written = [&](Quantity quantity) {
    if (!columns_.has(quantity)) return false;
    const std::size_t column = columns_.find(quantity).front();
    return column < fields_.size() && !fields_[column].empty();
  };
  if (columns_.has(name) && !is_written(name) && !is_written(type) && is_written(patch)) return;
  try {
    if (!fields_.empty()) refuse_summary(fields_.front());
    refuse_summary(text(name));
    Source source;
    source.name = text(name);
    source.patch = text(columns_.has(patch) ? patch : group);
    source.shape = shape_of(*this);
    source.direction = direction_of(*this);
    read_spectrum(*this, source);
    for (const std::size_t column : columns_.find(unmodelled)) {
      if (std::ranges::all_of(list(column), [](double value) { return value == 0; })) continue;
      file_.fail(column, columns_.all()[column].name,
                 fmt::format("component {} has {}, but this quantity is not modelled; expected 0 or nothing",
                             excerpt(source.name), excerpt(text(column))));
    }
    collector_.add(std::move(source));
  } catch (const BadText& problem) {
    file_.fail(problem.what());
  }
}

std::vector<double> ComponentRow::list(std::size_t column) const {
  if (text(column).empty()) return {};
  try {
    return parse_list(text(column));
  } catch (const BadText& problem) {
    file_.fail(column, columns_.all()[column].name, problem.what());
  }
}

std::vector<double> ComponentRow::list(Quantity quantity) const {
  std::vector<double> values;
  bool after_gap = false;
  for (const std::size_t column : columns_.find(quantity)) {
    std::vector<double> more = list(column);
    // The term would move down to a lower power.
    if (after_gap && !more.empty() && quantity == spectral_terms) {
      file_.fail(column, columns_.all()[column].name, "follows a spectral term that is empty; write 0 there");
    }
    after_gap = after_gap || more.empty();
    if (values.empty()) {
      values = std::move(more);
    } else {
      values.insert(values.end(), more.begin(), more.end());
    }
  }
  return values;
}

void ComponentRow::fail(Quantity quantity, std::string_view problem) const {
  if (!columns_.has(quantity)) file_.fail(problem);
  const std::size_t column = columns_.find(quantity).front();
  file_.fail(column, columns_.all()[column].name, problem);
}

void ComponentRow::fail_as_empty(Quantity quantity) const {
  fail(quantity, "has no value, and the format line gives no default");
}

}  // namespace fringekit::detail::sky
