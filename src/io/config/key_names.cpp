#include "io/config/key_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "fringekit/io/quantities.hpp"
#include "io/config/toml_values.hpp"

namespace fringekit::detail::config {

std::string heading_of_list(const std::string& table) {
  return table == array_of_tables ? fmt::format("[[{}]]", table) : fmt::format("[{}.NAME]", table);
}

std::string spelling_in_list(const std::string& key) {
  const std::size_t first = key.find('.') + 1, end = key.rfind('.');
  const std::string name = key.substr(first, end - first);
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (!name.empty() && std::ranges::all_of(name, is_bare)) return key;
  return key.substr(0, first) + spelling(toml::value<std::string>(name)) + key.substr(end);
}

std::string general_key(const std::string& key) {
  const auto dots = std::ranges::count(key, '.');
  const bool named = is_list(table_of(key)) ? dots >= 2 : table_of(key) == table_of_tables && dots == 2;
  return named ? table_of(key) + key.substr(key.rfind('.')) : key;
}

std::string unknown(const std::string& key, bool is_table, const std::vector<std::string>& known_keys) {
  const std::string table = lower_case(table_of(key));
  std::vector<std::string> tables;
  std::vector<std::string> names;
  for (const std::string& known : known_keys) {
    if (tables.empty() || tables.back() != table_of(known)) tables.push_back(table_of(known));
    if (table_of(known) == table) names.push_back(name_of(known));
  }
  const std::string problem = fmt::format("unknown {} {}", is_table ? "table" : "key", excerpt(key));
  const auto suggest = [&](const std::string& meant) { return fmt::format("{}; did you mean '{}'?", problem, meant); };
  if (is_table) {
    if (const auto meant = closest_word(key, tables)) return suggest(*meant);
  } else {
    const std::string name = lower_case(name_of(key));
    for (const std::string& known : known_keys) {
      if (name_of(known) == name) return suggest(known);
    }
    if (const auto meant = closest_word(name, names)) return suggest(table + "." + *meant);
    if (!names.empty()) return fmt::format("{}; [{}] takes {}", problem, table, fmt::join(names, ", "));
    if (const auto meant = closest_word(key, known_keys)) return suggest(*meant);
  }
  return fmt::format("{}; the tables are {}", problem, fmt::join(tables, ", "));
}

}  // namespace fringekit::detail::config
