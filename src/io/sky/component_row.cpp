#include "io/sky/component_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/text/angles.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Role;

double scaled(double value, const Column& column) {
  if (!std::isfinite(value * column.scale)) throw BadText(fmt::format("{:g} is too large", value));
  return value * column.scale;
}

/// Whether a flux or a spectral term, as it is written, is what catalogues put where there is no measurement.
bool is_sentinel(const ComponentRow& row, const Column& column, double value) {
  constexpr std::array nines{99.0, 99.9, 99.99, 999.0, 999.9, 999.99, 9999.0, 99999.0, 999999.0};
  if (std::abs(value) < nines[0] || std::ranges::count(nines, std::abs(value)) == 0 || row.is_for_oskar()) return false;
  if (column.role == spectral_terms) return true;
  if (value > 0 || column.role < i || column.role > v) return false;
  // A bright source may well have such a Q, U or V.
  return column.role == i || std::ranges::all_of(row.list(i), [&](double jy) { return jy < -value * column.scale; });
}

/// From one column, or from several, which are joined so that the sign of -00 is kept.
double angle_rad(const ComponentRow& row, Role whole, Role minutes, Role seconds,
                 double (*parse)(std::string_view, double)) {
  const Column& column = row.columns().first(whole);
  return row.required(whole, [&](std::string_view field) {
    if (!row.columns().has(minutes)) return parse(field, column.scale);
    if (row.columns().has(seconds) && row.text(seconds).empty()) throw BadText("has no seconds");
    const char mark = column.unit.starts_with('h') ? 'h' : 'd';
    return parse(fmt::format("{}{}{}m{}", field, mark, row.text(minutes), row.text(seconds)), column.scale);
  });
}

void check_frame(const ComponentRow& row) {
  const std::string frame_name = lower_case(row.text(frame));
  // The SKA's epoch may be the date of a measurement.
  const bool is_date = looks_numeric(frame_name) && !frame_name.starts_with("1950") &&
                       (row.columns().first(frame).key == "epoch" || frame_name.starts_with("2000"));
  if (!is_one_of(frame_name, "j2000 j2000.0 icrs fk5") && !is_date) {
    row.fail(frame, fmt::format("positions in {} are not supported; expected J2000 or ICRS", excerpt(row.text(frame))));
  }
}

Direction direction_of(const ComponentRow& row) {
  if (!row.text(frame).empty()) check_frame(row);
  return {angle_rad(row, ra, ra_minutes, ra_seconds, parse_right_ascension),
          angle_rad(row, dec, dec_minutes, dec_seconds, parse_declination)};
}

}  // namespace

bool ComponentRow::defines_patch() const {
  const auto is_written = [&](Role role) {
    if (!columns_.has(role)) return false;
    const std::size_t column = columns_.find(role).front();
    return column < fields_.size() && !fields_[column].empty();
  };
  if (!columns_.has(name) || !columns_.has(patch) || is_written(name)) return false;
  // LSMTool puts a patch's name third, and then its position, wherever the format line has those columns.
  const bool as_lsmtool = fields_.size() == 5 && fields_[0].empty() && fields_[1].empty() && !fields_[2].empty();
  if (text(patch).empty()) return as_lsmtool && fields_[3].find(':') != std::string_view::npos;
  if (!is_written(type) || !is_written(i)) return true;
  if (columns_.dialect() != Dialect::makesourcedb) return false;
  note("a row without a name defines a patch, as it does for DP3, and is not a source");
  return true;
}

void ComponentRow::collect() const {
  if (defines_patch()) return;
  if (!fields_.empty()) refuse_summary(fields_.front());
  refuse_summary(text(name));
  Source source;
  if (columns_.has(name)) source.name = text(name);
  if (columns_.has(patch) || columns_.has(group)) source.patch = text(columns_.has(patch) ? patch : group);
  source.shape = read_shape(*this);
  source.direction = direction_of(*this);
  read_spectrum(*this, source);
  for (const std::size_t column : columns_.find(unmodelled)) {
    // LSMTool fills an empty cell with N/A.
    if (text(column) == "N/A" || std::ranges::all_of(list(column), [](double value) { return value == 0; })) continue;
    throw BadField(column, fmt::format("component {} has {}, but this quantity is not modelled; expected 0 or nothing",
                                       excerpt(source.name), excerpt(text(column))));
  }
  convert_to_icrs(columns_.facts().frame, source);
  if (columns_.dialect() <= Dialect::table && columns_.facts().frame == Frame{} && columns_.first(ra).unit.empty() &&
      is_bare_angle(text(ra)) && is_bare_angle(text(dec))) {
    collector_.assume_position_unit(columns_.first(ra).scale);
  }
  collector_.add(source);
}

double ComponentRow::written_number(Role role) const {
  return required(role, [&](std::string_view field) { return scaled(parse_number(field), columns_.first(role)); });
}

std::vector<double> ComponentRow::list(std::size_t column) const {
  if (text(column).empty()) return {};
  try {
    std::vector<double> values = parse_list(text(column));
    for (double& value : values) {
      if (is_sentinel(*this, columns_.all()[column], value)) {
        throw BadText(fmt::format(
            "{:g} is a catalogue's mark for no measurement; leave the field empty, between commas, or remove the row",
            value));
      }
      value = scaled(value, columns_.all()[column]);
    }
    return values;
  } catch (const BadText& problem) {
    throw BadField(column, problem.what());
  }
}

std::vector<double> ComponentRow::joined_lists(Role role) const {
  std::vector<double> values;
  bool after_gap = false;
  for (const std::size_t column : columns_.find(role)) {
    std::vector<double> more = list(column);
    // The term would move down to a lower power.
    if (after_gap && !more.empty() && role == spectral_terms) {
      throw BadField(column, "follows a spectral term that is empty; write 0 there");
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

void ComponentRow::ignore_as_oskar(Role role, std::string_view what) const {
  if (!is_for_oskar()) fail(role, fmt::format("{} would be ignored; complete the row or, {}", what, choose_oskar));
  note(fmt::format("{} is ignored, as it is by OSKAR", what));
}

void ComponentRow::fail(Role role, std::string_view problem) const {
  if (!columns_.has(role)) throw BadText(std::string(problem));
  throw BadField(columns_.find(role).front(), problem);
}

void ComponentRow::fail_as_empty(Role role) const {
  fail(role, columns_.is_from_heading() ? "has no value" : "has no value, and the format line gives no default");
}

}  // namespace fringekit::detail::sky
