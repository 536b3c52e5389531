#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/instrument.hpp"
#include "io/instrument/number_table.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit {
namespace {

namespace fs = std::filesystem;
using detail::NumberTable;

constexpr double arcminute = pi / 180 / 60;

std::string letters_of(std::string_view text) {
  std::string letters = detail::lower_case(text);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

/// The first column, times `unit_hz`.
std::vector<double> increasing_frequencies(const NumberTable& table, double unit_hz) {
  std::vector<double> hz;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    hz.push_back(table[row][0] * unit_hz);
    if (hz[row] <= (row == 0 ? 0 : hz[row - 1])) table.fail(row, "expected frequencies above 0 that increase");
  }
  return hz;
}

/// The names of an SEFD table's columns, from a line that starts with "freq", plain or behind #; or blank ones.
std::vector<std::string> sefd_headings(const fs::path& path) {
  detail::TextFile file(path);
  std::vector<std::string> headings;
  while (file.next_line()) {
    const auto comment = detail::comment_of(file.line());
    detail::Fields fields = detail::split(comment.value_or(detail::without_comment(file.line())));
    detail::drop_trailing_empty(fields);
    if (fields.empty()) continue;
    const auto names_frequency = [](std::string_view field) { return detail::lower_case(field).starts_with("freq"); };
    if (names_frequency(fields[0])) {
      headings.assign(fields.begin(), fields.end());
    } else if (!comment && std::ranges::any_of(fields, names_frequency)) {
      file.fail("the frequency must be the first column; start a title with #");
    }
    if (comment || !detail::looks_numeric(fields[0])) continue;
    if (fields.size() < 2 || (!headings.empty() && headings.size() != fields.size())) {
      file.fail("expected a frequency and one SEFD or more, with as many columns as the header has");
    }
    headings.resize(fields.size());
    break;
  }
  if (headings.size() < 2) headings.resize(2);
  return headings;
}

/// The column of each antenna.
std::vector<std::size_t> sefd_columns(const NumberTable& table, const std::vector<std::string>& headings,
                                      const Telescope& telescope) {
  if (headings.size() == 2) return {1};
  std::vector<std::size_t> columns;
  const bool named = !headings[0].empty();
  if (!named && headings.size() != telescope.antennas.size() + 1) {
    table.fail(fmt::format("has {} columns of SEFDs; expected 1, {}, or a header such as 'frequency_hz, M*, SKA*'",
                           headings.size() - 1, telescope.antennas.size()));
  }
  for (const Antenna& antenna : telescope.antennas) {
    const auto fits = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), antenna.name.c_str(), FNM_CASEFOLD) == 0;
    };
    const auto found = std::find_if(headings.begin() + 1, headings.end(), fits);
    if (named && found == headings.end())
      table.fail(fmt::format("its header has no column for antenna {}", antenna.name));
    columns.push_back(named ? found - headings.begin() : columns.size() + 1);
  }
  return columns;
}

}  // namespace

CosineTaperBeam read_cosine_taper(const fs::path& path) {
  const std::vector<detail::NumberColumn> columns{{"freq"},      {"Hx squint"}, {"Hy squint"},
                                                  {"Vx squint"}, {"Vy squint"}, {"Hx fwhm"},
                                                  {"Hy fwhm"},   {"Vx fwhm"},   {"Vy fwhm"}};
  const NumberTable table(path, columns);
  std::string names;
  std::string units;
  for (const detail::NumberColumn& column : columns) {
    names += letters_of(column.name);
    units += units.empty() ? "mhz" : "arcmin";
  }
  for (const std::string& heading : table.headings()) {
    const std::string letters = letters_of(heading);
    if ((letters.find("squint") != std::string::npos && letters != names) ||
        (letters.find("hz") < 2 && letters != units)) {
      table.fail(fmt::format("has the heading {}; expected katbeam's columns in their order, in MHz and arcmin",
                             detail::excerpt(heading)));
    }
  }
  CosineTaperBeam beam{increasing_frequencies(table, 1e6), {}};
  for (std::size_t k = 0; k < table.rows(); ++k) {
    const auto row = table[k];
    if (std::ranges::min(row.subspan(5)) <= 0) table.fail(k, "expected widths above 0");
    const auto pair = [&](int column) { return std::array{row[column] * arcminute, row[column + 1] * arcminute}; };
    beam.lobes.push_back({{{pair(1), pair(5)}, {pair(3), pair(7)}}});
  }
  return beam;
}

Noise read_sefd_table(const fs::path& path, const Telescope& telescope) {
  const std::vector<std::string> headings = sefd_headings(path);
  std::vector<detail::NumberColumn> columns(headings.size(), {"SEFD"});
  columns[0] = {"frequency"};
  const NumberTable table(path, columns);
  const std::string unit = letters_of(headings[0]);
  Noise noise;
  noise.frequency_hz = increasing_frequencies(table, unit.ends_with("ghz")   ? 1e9
                                                     : unit.ends_with("mhz") ? 1e6
                                                     : unit.ends_with("khz") ? 1e3
                                                                             : 1);
  for (const std::size_t column : sefd_columns(table, headings, telescope)) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (table[row][column] < 0) table.fail(row, "expected SEFDs of 0 Jy or more");
      noise.table_sefd_jy.push_back(table[row][column]);
    }
  }
  return noise;
}

}  // namespace fringekit
