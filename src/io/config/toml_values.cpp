#include "io/config/toml_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <sstream>

#include "fringekit/astro/time.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail::config {
namespace {

constexpr int max_key_parts = 16;

/// toml++ limits the nesting of brackets but not that of dotted keys, and a deep one overflows the stack.
bool has_deep_key(std::string_view line) {
  int parts = 1;
  char quote = 0;
  for (std::size_t k = 0; k < line.size() && parts <= max_key_parts && (quote != 0 || line[k] != '#'); ++k) {
    const char c = line[k];
    if (quote == '"' && c == '\\') {
      ++k;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '.') {
      ++parts;
    } else if (c == ',' || c == '=') {
      parts = 1;
    }
  }
  return parts > max_key_parts;
}

}  // namespace

toml::table parse_file(const std::filesystem::path& path) {
  if (path.empty()) return {};
  TextFile file(path);
  std::vector<std::string> lines;
  std::string text;
  while (file.next_line()) {
    text += lines.emplace_back(file.line()) + '\n';
    if (text.size() > max_file_bytes) file.fail("the file is past the limit of 1 MiB for a configuration");
    if (has_deep_key(file.line())) file.fail(fmt::format("a key is past the limit of {} parts", max_key_parts));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    throw InputError(fmt::format("{}: {} is not valid TOML: {}", file.where(static_cast<std::int64_t>(line)),
                                 excerpt(trim(lines[line - 1])), error.description()));
  }
}

std::optional<toml::table> parse_value(std::string_view text) {
  if (text.find('\n') != std::string_view::npos || has_deep_key(text)) return std::nullopt;
  try {
    return toml::parse(fmt::format("value = {}", text));
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

double number_of(const toml::node& node) {
  const auto whole = value_of<std::int64_t>(node);
  return whole ? static_cast<double>(*whole) : value_of<double>(node).value_or(std::nan(""));
}

std::string spelling(const toml::node& node) {
  // toml++ would print 0.1 with 17 digits.
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

std::string text_of(const toml::node& node) {
  return node.is_integer() ? spelling(node) : node.value_or(std::string());
}

JulianDate to_utc(const toml::date_time& stamp) {
  using namespace std::chrono;
  const sys_days date = year(stamp.date.year) / month(stamp.date.month) / day(stamp.date.day);
  const auto utc =
      date + minutes(60 * stamp.time.hour + stamp.time.minute - (stamp.offset ? stamp.offset->minutes : 0));
  const year_month_day calendar(floor<days>(utc));
  const auto minute = static_cast<int>((utc - floor<days>(utc)).count());
  return to_julian_date({static_cast<int>(calendar.year()), static_cast<int>(static_cast<unsigned>(calendar.month())),
                         static_cast<int>(static_cast<unsigned>(calendar.day())), minute / 60, minute % 60,
                         stamp.time.second + 1e-9 * stamp.time.nanosecond});
}

}  // namespace fringekit::detail::config
