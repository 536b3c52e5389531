#pragma once

// The forms that a configuration's keys take, such as beam.type, beam.NAME.type and scan.1.field.

#include <string>
#include <string_view>
#include <vector>

namespace fringekit::detail::config {

inline constexpr std::string_view table_of_tables = "beam";
inline constexpr std::string_view array_of_tables = "scan";

inline std::string table_of(const std::string& key) { return key.substr(0, key.find('.')); }
inline std::string name_of(const std::string& key) { return key.substr(key.find('.') + 1); }

/// Whether the table has no keys of its own, but only tables whose order counts.
inline bool is_list(const std::string& table) {
  return table == "field" || table == "window" || table == array_of_tables;
}

std::string heading_of_list(const std::string& table);

/// Puts the name in a key of a list in quotes, if TOML needs them, as it does for field."G21.5".ra_deg.
std::string spelling_in_list(const std::string& key);

/// Turns beam.NAME.type into beam.type. The name of a field may hold dots.
std::string general_key(const std::string& key);

/// Returns the message for a key or table that is not among `known_keys`.
std::string unknown(const std::string& key, bool is_table, const std::vector<std::string>& known_keys);

}  // namespace fringekit::detail::config
