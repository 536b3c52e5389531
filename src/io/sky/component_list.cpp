// Lists with a format line: those of WSClean and makesourcedb, and the named columns of OSKAR and the SKA.

#include "io/sky/comments.hpp"
#include "io/sky/formats.hpp"
#include "io/sky/pieces.hpp"
#include "io/sky/repeats.hpp"
#include "io/sky/table.hpp"

namespace fringekit::detail::sky {
namespace {

/// What DP3 assumes of a list without a format line.
constexpr std::string_view default_format = "Name, Type, Ra, Dec, I, Q, U, V, MajorAxis, MinorAxis, Orientation";

/// A format line behind `#` counts only if it names a position, since it may be prose.
std::optional<ComponentColumns> format_of(std::string_view line) {
  if (line.find('=') == std::string_view::npos) return std::nullopt;
  const auto comment = comment_of(line);
  auto columns = ComponentColumns::from_format_line(comment.value_or(line));
  return comment && columns && !columns->has(Role::ra) ? std::nullopt : columns;
}

bool is_default_row(std::string_view line) {
  const Fields fields = comment_of(line) ? Fields{} : split(line, Separator::comma);
  return fields.size() >= 5 && is_one_of(lower_case(fields[1]), "point gaussian");
}

}  // namespace

bool has_format_line(const std::filesystem::path& path) {
  return any_leading_line(path, [](std::string_view line) { return format_of(line).has_value(); });
}

bool has_makesourcedb_rows(const std::filesystem::path& path) { return any_leading_line(path, is_default_row); }

Sky read_component_list(const std::filesystem::path& path, const SkyOptions& options) {
  const bool has_default_format = !has_format_line(path);
  TextFile file(path);
  Collector collector(path, options);
  std::optional<ComponentColumns> columns;
  std::vector<SkyPart> parts;
  bool has_plain_format_line = false;
  const auto read_row = [&](const TextFile& at, Collector& into) {
    const bool comment = comment_of(at.line()).has_value();
    // After a plain format line, one behind # has been commented out.
    if (is_empty_row(at.line()) || (comment && has_plain_format_line)) return true;
    if (format_of(at.line())) return false;
    if (comment) return true;
    if (!columns) return false;
    collect_row(at, *columns, split_row(at, *columns), into);
    return true;
  };
  read_in_pieces(file, collector, read_row, [&] {
    if (auto format = format_of(file.line())) {
      settle_columns(file.where(), *format, options);
      columns = std::move(format);
      parts.push_back({file.where(), collector.size()});
      has_plain_format_line = !comment_of(file.line());
    } else if (has_default_format && is_default_row(file.line())) {
      settle_columns(file.where(), columns.emplace(default_format), options);
      read_row(file, collector);
    } else {
      skip_title(file);
    }
  });
  if (columns) refuse_contrary_comments(path, *columns);
  Sky sky = std::move(collector).finish();
  // Several format lines come from files that were joined end to end.
  if (!options.as_first_release) refuse_repeats(sky, parts);
  return sky;
}

}  // namespace fringekit::detail::sky
