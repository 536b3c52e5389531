#include "io/instrument/pointing_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "io/instrument/number_table.hpp"

namespace fringekit::detail {
namespace {

constexpr const char* l_spellings = "l dl deltal loffset offsetl x dx";
constexpr const char* m_spellings = "m dm deltam moffset offsetm y dy";
constexpr const char* name_spellings = "name antennaname antname antenna ant station";
constexpr const char* number_spellings = "number antennanumber antnum id index";
constexpr const char* foreign_spellings = "az el xel daz del azimuth elevation ra dec dra ddec";

/// The antenna of each row. Rows with labels may come in any order.
std::vector<std::size_t> antennas_of_rows(const NumberTable& table, const std::vector<Antenna>& antennas,
                                          const std::optional<ColumnName>& label_column) {
  std::map<std::string, std::size_t> by_label;
  const bool by_index = label_column && label_column->name == "index";
  if (!label_column || is_named(*label_column, name_spellings)) {
    for (std::size_t k = 0; k < antennas.size(); ++k) by_label.emplace(lower_case(antennas[k].name), k);
  }
  const auto is_listed = [&](const std::string& label) { return by_label.contains(lower_case(label)); };
  std::vector<std::size_t> chosen(table.rows());
  if (std::ranges::none_of(table.labels(), is_listed)) {
    std::iota(chosen.begin(), chosen.end(), 0);
    if (!label_column) return chosen;
    for (std::size_t k = 0; k < antennas.size(); ++k) {
      by_label.emplace(std::to_string(by_index ? k : antennas[k].number.value_or(k)), k);
      by_label.emplace(lower_case(antennas[k].name), k);
    }
  }
  if (table.labels().size() != table.rows()) table.fail("names the antenna in some rows only; name it in all");
  std::vector<bool> taken(antennas.size());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string& label = table.labels()[row];
    const auto found = by_label.find(lower_case(label));
    if (found == by_label.end()) table.fail(row, fmt::format("the telescope has no antenna {}", excerpt(label)));
    if (taken[found->second]) table.fail(row, fmt::format("antenna {} has an earlier row", excerpt(label)));
    taken[found->second] = true;
    chosen[row] = found->second;
  }
  return chosen;
}

}  // namespace

std::vector<std::array<double, 2>> read_pointing_table(const std::filesystem::path& path, const Telescope& telescope) {
  TableText text(path, [](const ColumnName& name) {
    return std::ranges::any_of(std::array{l_spellings, m_spellings, foreign_spellings},
                               [&](const char* spellings) { return is_named(name, spellings); });
  });
  const Heading& heading = text.heading();
  const auto has = [&](const char* spellings) {
    return std::ranges::any_of(heading, [&](const ColumnName& name) { return is_named(name, spellings); });
  };
  if (has(foreign_spellings) && !(has(l_spellings) && has(m_spellings))) {
    text.refuse_heading("the offsets are along other axes than the dish's; convert them to columns l and m");
  }
  std::optional<std::size_t> label_field;
  for (const char* spellings : {number_spellings, name_spellings}) {
    const auto found = std::ranges::find_if(heading, [&](const ColumnName& name) { return is_named(name, spellings); });
    if (found != heading.end() && text.names_every_column() && has(l_spellings) && has(m_spellings))
      label_field = found - heading.begin();
  }
  const std::optional<ColumnName> label_column = label_field ? std::optional(heading[*label_field]) : std::nullopt;
  const NumberTable table(std::move(text),
                          {{"l", {}, l_spellings, Quantity::angle, arcsecond, "offset pointing"},
                           {"m", {}, m_spellings, Quantity::angle, arcsecond}},
                          ColumnOrder::of_heading, label_field);
  table.require_rows(telescope.antennas.size(), "antenna");
  const std::vector<std::size_t> antennas = antennas_of_rows(table, telescope.antennas, label_column);
  std::vector<std::array<double, 2>> offset_rad(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    offset_rad[antennas[row]] = {table[row][0] * arcsecond, table[row][1] * arcsecond};
  }
  return offset_rad;
}

}  // namespace fringekit::detail
