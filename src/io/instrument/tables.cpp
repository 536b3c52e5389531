// The tables that have a row for each frequency: cosine tapers and SEFDs.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/instrument.hpp"
#include "io/instrument/number_table.hpp"

namespace fringekit {
namespace {

namespace fs = std::filesystem;
using detail::ColumnName;
using detail::ColumnOrder;
using detail::NumberColumn;
using detail::NumberTable;
using detail::Quantity;
using detail::TableText;

constexpr double arcminute = pi / 180 / 60;
constexpr double max_frequency_hz = 1e13;
constexpr double widest_dish_m = 500;
constexpr const char* frequency_spellings = "freq frequency freqs frequencies nu f";

NumberColumn frequency_column(double unit_hz) {
  return {"frequency", {}, frequency_spellings, Quantity::frequency, unit_hz, "freq"};
}

/// The rows in order of frequency, which is the first column, in units of `unit_hz`.
std::vector<std::size_t> rows_by_frequency(const NumberTable& table, double unit_hz) {
  std::vector<std::size_t> rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (table[0][0] > table[rows.back()][0]) std::ranges::reverse(rows);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const double hz = table[rows[k]][0] * unit_hz;
    if (hz < detail::min_frequency_hz || hz > max_frequency_hz) {
      table.fail(rows[k], fmt::format("{:g} Hz is not a radio frequency; give the unit in the heading, as in "
                                      "'frequency_mhz' or 'frequency_hz'",
                                      hz));
    }
    if (k > 0 && table[rows[k]][0] <= table[rows[k - 1]][0]) {
      table.fail(rows[k], "expected frequencies that rise from row to row, or that fall");
    }
  }
  return rows;
}

bool names_frequency(const ColumnName& name) { return is_named(name, frequency_spellings); }

/// The column that is named so, or else the first in a unit of frequency, or else the first.
std::size_t frequency_field(const detail::Heading& heading) {
  auto found = std::ranges::find_if(heading, names_frequency);
  if (found != heading.end()) return found - heading.begin();
  found = std::ranges::find_if(heading, [](const ColumnName& name) {
    return unit_size(name.unit.empty() ? name.name : name.unit, Quantity::frequency).has_value();
  });
  return found == heading.end() ? 0 : found - heading.begin();
}

/// A heading's name as a pattern of antennas' names: without a unit of flux at its end, or "sefd" at its start.
std::string pattern_of(const ColumnName& name) {
  std::string pattern = detail::lower_case(name.text);
  const std::size_t unit = pattern.rfind(name.unit);
  if (unit_size(name.unit, Quantity::flux) && unit != std::string::npos) {
    pattern = std::string(detail::trim(pattern.substr(0, unit), " _-/(["));
  }
  return pattern.starts_with("sefd") ? std::string(detail::trim(pattern.substr(4), " _-")) : pattern;
}

/// Whether a column holds another measure of the noise than an SEFD, such as a temperature or the ratio A/T.
bool is_other_measure(const ColumnName& name) {
  const auto starts = [&](const char* word) { return name.name.starts_with(word); };
  return std::ranges::any_of(
             std::array{"tsys", "trec", "temp", "aeff", "aont", "aover", "rms", "sigma", "noise", "sens"}, starts) ||
         is_named(name, "t tant tsky aot ae aet area gain gt dpfu eta efficiency snr") ||
         detail::lower_case(name.text).starts_with("a/t");
}

/// The column that serves the antennas that have none of their own.
std::optional<std::size_t> common_sefd_field(const TableText& text, const std::vector<std::size_t>& unused) {
  const detail::Heading& heading = text.heading();
  std::vector<std::size_t> fields;
  const auto collect = [&](const auto& fits) {
    if (fields.empty())
      std::ranges::copy_if(unused, std::back_inserter(fields), [&](auto k) { return fits(heading[k]); });
  };
  collect([](const ColumnName& name) { return is_named(name, "sefd sefds"); });
  const bool none_is_used = unused.size() + 1 == heading.size();
  collect([&](const ColumnName& name) { return none_is_used && name.name.starts_with("sefd"); });
  // A lone column may be named after the telescope, but must not hold another measure of the noise.
  collect([&](const ColumnName& name) { return heading.size() == 2 && !is_other_measure(name); });
  if (fields.size() > 1)
    text.refuse_heading("has several columns of SEFDs; name one 'sefd', or head each with its antennas' names");
  return fields.empty() ? std::nullopt : std::optional(fields[0]);
}

/// The field of each antenna's SEFDs, or one for all.
std::vector<std::size_t> named_sefd_fields(const TableText& text, const Telescope& telescope) {
  const detail::Heading& heading = text.heading();
  const std::size_t frequency = frequency_field(heading);
  if (is_named(heading[frequency], "antenna ant name station number id")) {
    text.refuse_heading(
        "has a row for each antenna; give each a column instead, under a heading such as 'frequency_mhz, A0, A1'. One "
        "row then serves every frequency");
  }
  std::vector<std::string> patterns;
  std::ranges::transform(heading, std::back_inserter(patterns), pattern_of);
  std::vector<std::size_t> fields;
  std::vector<bool> used(heading.size());
  for (const Antenna& antenna : telescope.antennas) {
    std::size_t k = 0;
    while (k < heading.size() &&
           (k == frequency || fnmatch(patterns[k].c_str(), antenna.name.c_str(), FNM_CASEFOLD) != 0)) {
      ++k;
    }
    fields.push_back(k);
    if (k < heading.size()) used[k] = true;
  }
  const bool all_alike = heading.size() == 2 || std::ranges::count(used, true) == 0;
  std::vector<std::size_t> unused;
  for (std::size_t k = 0; k < heading.size(); ++k) {
    if (!used[k] && k != frequency) unused.push_back(k);
  }
  if (const auto lacking = std::ranges::find(fields, heading.size()); lacking != fields.end()) {
    const auto common = common_sefd_field(text, unused);
    if (!common) {
      const bool has_other_measure = std::ranges::any_of(unused, [&](auto k) { return is_other_measure(heading[k]); });
      text.refuse_heading(fmt::format("has no column for antenna {}; expected 'sefd_jy', or a pattern such as 'M*'{}",
                                      telescope.antennas[lacking - fields.begin()].name,
                                      has_other_measure ? ". Convert other measures: the SEFD in Jy is 2761 times Tsys "
                                                          "in K, over the effective area in square metres"
                                                        : ""));
    }
    std::ranges::replace(fields, heading.size(), *common);
    std::erase(unused, *common);
  }
  std::vector<std::string> ignored;
  ignored.reserve(unused.size());
  for (const std::size_t k : unused) ignored.push_back(detail::excerpt(heading[k].text));
  if (!ignored.empty()) {
    detail::warn(fmt::format("{}: columns that serve no antenna are ignored: {}", text.where_heading(),
                             fmt::join(ignored, ", ")));
  }
  if (all_alike && !fields.empty()) return {fields.front()};
  return fields;
}

std::vector<std::size_t> ordered_sefd_fields(TableText& text, const Telescope& telescope) {
  if (!text.heading().empty()) text.refuse_heading("expected a name for each column of the rows");
  detail::Fields row;
  detail::split_numbers(text.file().line(), row);
  const auto count = static_cast<std::size_t>(std::ranges::find_if(row, detail::is_word) - row.begin());
  if (count > 2 && count != telescope.antennas.size() + 1) {
    text.file().fail(
        fmt::format("has {} columns of SEFDs; expected 1, {}, or a header such as 'frequency_hz, M*, SKA*'", count - 1,
                    telescope.antennas.size()));
  }
  std::vector<std::size_t> fields(std::max<std::size_t>(count, 2) - 1);
  std::iota(fields.begin(), fields.end(), 1);
  return fields;
}

}  // namespace

CosineTaperBeam read_cosine_taper(const fs::path& path) {
  std::vector<NumberColumn> columns{frequency_column(1e6)};
  for (const auto& [name, spelling] : {std::pair{"Hx squint", "hxsquint"},
                                       {"Hy squint", "hysquint"},
                                       {"Vx squint", "vxsquint"},
                                       {"Vy squint", "vysquint"},
                                       {"Hx fwhm", "hxfwhm"},
                                       {"Hy fwhm", "hyfwhm"},
                                       {"Vx fwhm", "vxfwhm"},
                                       {"Vy fwhm", "vyfwhm"}}) {
    columns.push_back({name, {}, spelling, Quantity::angle, arcminute, "angle"});
  }
  const NumberTable table(path, columns, ColumnOrder::of_heading);
  CosineTaperBeam beam;
  for (const std::size_t k : rows_by_frequency(table, 1e6)) {
    const auto row = table[k];
    const double hz = beam.frequency_hz.emplace_back(row[0] * 1e6);
    const double narrowest_rad = std::ranges::min(row.subspan(5)) * arcminute;
    if (narrowest_rad <= 0) table.fail(k, "expected widths above 0");
    if (!table.has_unit(8) && light_speed_m_per_s / hz / narrowest_rad > widest_dish_m) {
      table.fail(k, "no dish has so narrow a beam, if these are MHz and arcminutes; give the units in the heading");
    }
    const auto pair = [&](int column) { return std::array{row[column] * arcminute, row[column + 1] * arcminute}; };
    beam.lobes.push_back({{{pair(1), pair(5)}, {pair(3), pair(7)}}});
  }
  return beam;
}

Noise read_sefd_table(const fs::path& path, const Telescope& telescope) {
  TableText text(path, [](const ColumnName& name) { return names_frequency(name) || name.name.starts_with("sefd"); });
  const std::vector<std::size_t> fields =
      text.names_every_column() ? named_sefd_fields(text, telescope) : ordered_sefd_fields(text, telescope);
  std::vector<NumberColumn> columns{frequency_column(1)};
  columns[0].field = frequency_field(text.heading());
  std::map<std::size_t, std::size_t> column_of_field;
  for (const std::size_t field : fields) column_of_field.emplace(field, 0);
  for (auto& [field, column] : column_of_field) {
    column = columns.size();
    columns.push_back({"SEFD", {}, "", Quantity::flux, 1, "sefd", field});
    if (!text.names_every_column()) continue;
    // In a pattern such as ant[0-9], or a name such as dish_m, what looks like a unit is none.
    const ColumnName& name = text.heading()[field];
    const std::string pattern = pattern_of(name);
    const auto fits = [&](const Antenna& a) { return fnmatch(pattern.c_str(), a.name.c_str(), FNM_CASEFOLD) == 0; };
    if (pattern.find(name.unit) != std::string::npos && std::ranges::any_of(telescope.antennas, fits))
      text.drop_unit(field);
  }
  const NumberTable table(std::move(text), columns, ColumnOrder::of_heading);
  const std::vector<std::size_t> rows = rows_by_frequency(table, 1);
  Noise noise;
  for (const std::size_t row : rows) noise.frequency_hz.push_back(table[row][0]);
  for (const std::size_t field : fields) {
    for (const std::size_t row : rows) {
      const double sefd_jy = noise.table_sefd_jy.emplace_back(table[row][column_of_field[field]]);
      if (sefd_jy < 0) table.fail(row, "expected SEFDs of 0 Jy or more");
    }
  }
  return noise;
}

}  // namespace fringekit
