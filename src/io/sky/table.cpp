#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "io/sky/formats.hpp"

namespace fringekit::detail::sky {

bool any_leading_line(const std::filesystem::path& path, bool (*fits)(std::string_view line)) {
  constexpr int max_title_lines = 10;
  TextFile file(path);
  for (int titles = 0; titles <= max_title_lines && file.next_line();) {
    if (is_empty_row(file.line())) continue;
    if (fits(file.line())) return true;
    if (!comment_of(file.line())) ++titles;
  }
  return false;
}

void skip_title(const TextFile& file) {
  if (count_numbers(file.line()) >= 3) {
    file.fail("a row comes before the format line, or does not start with a position; start a title with #");
  }
  warn(fmt::format("{}: {} is taken for a title; start it with # to say so", file.where(), excerpt(file.line())));
}

void warn_of_unknown_columns(const TextFile& file, const Fields& names) {
  if (names.empty()) return;
  std::string listed;
  for (const std::string_view name : names) listed += (listed.empty() ? "" : ", ") + excerpt(name);
  warn(fmt::format("{}: unknown columns are ignored: {}", file.where(), listed));
}

}  // namespace fringekit::detail::sky
