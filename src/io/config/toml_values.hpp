#pragma once

// Parsing TOML within limits, and reading its values as people write them.

#include <toml++/toml.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "fringekit/model/geometry.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::config {

inline constexpr std::size_t max_file_bytes = std::size_t{1} << 20;

/// Throws InputError, with the line, for a file that is not TOML or is past the limits.
toml::table parse_file(const std::filesystem::path& path);

/// If `text` is one TOML value, returns a table that holds it under the key `value`.
std::optional<toml::table> parse_value(std::string_view text);

/// Also takes the value from a string, since a number or a date is often put in quotes.
template <class Value>
std::optional<Value> value_of(const toml::node& node) {
  if (!node.is_string()) return node.value_exact<Value>();
  const auto parsed = parse_value(lower_case(node.as_string()->get()));
  return parsed ? parsed->at("value").value_exact<Value>() : std::nullopt;
}

/// Returns NaN for what is not a number.
double number_of(const toml::node& node);

/// A string, or the digits of a whole number. It is empty for anything else.
std::string text_of(const toml::node& node);

/// The value as TOML.
std::string spelling(const toml::node& node);

JulianDate to_utc(const toml::date_time& stamp);

}  // namespace fringekit::detail::config
