// Finds the column and the parts of a file that an update is for.

#include <fmt/format.h>

#include <algorithm>

#include "fringekit/core/error.hpp"
#include "fringekit/io/provenance.hpp"
#include "fringekit/io/selection.hpp"
#include "io/text/fields.hpp"
#include "io/visibilities/column/plan.hpp"
#include "io/visibilities/part_choice.hpp"
#include "io/visibilities/visibility_file.hpp"

namespace fringekit {
namespace detail {

ReadOptions reading_for(const ColumnUpdate& update) {
  ReadOptions options = update.reading;
  options.separate_windows = options.separate_windows || update.window.has_value();
  return options;
}

std::vector<std::size_t> choose_usable_parts(const std::shared_ptr<VisibilityFile>& file, const ColumnUpdate& update,
                                             bool all_by_default) {
  std::vector<std::size_t> parts;
  try {
    const auto field = all_by_default && !update.field ? "all" : update.field;
    parts = choose_parts(make_set(file, ""), field, update.window, AllFields::allowed);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file->name, error.what()));
  }
  for (const std::size_t part : parts) {
    if (!file->parts[part].header.fault.empty()) throw InputError(file->parts[part].header.fault);
  }
  return parts;
}

std::string target_named(const VisibilityFile& file, const std::string& typed) {
  std::string column = column_named(file, typed);
  for (const char* const usual : {"DATA", "CORRECTED_DATA", "MODEL_DATA"}) {
    if (!file.has(column) && lower_case(column) == lower_case(usual)) return usual;
  }
  return column;
}

}  // namespace detail

ColumnTarget inspect_column_target(const std::filesystem::path& path, const ColumnUpdate& update) {
  const auto file = detail::open_visibility_file(path, detail::FileAccess::read, detail::reading_for(update));
  const std::string column = detail::target_named(*file, update.column);
  const std::string mark = update.earlier == EarlierRun::resume && file->has(column) ? file->mark(column) : "";
  const bool first_release = detail::is_left_by_first_release(mark);
  // That release predicted every field. Whether this is its run is known only once the model has been read.
  const bool may_repeat_it = first_release || mark.starts_with("finished v1");
  const VisibilitySet set = detail::make_stored_set(file);
  const std::vector<std::size_t> chosen = detail::choose_usable_parts(file, update, may_repeat_it);
  const VisibilityHeader header =
      first_release ? set.parts[chosen.front()]->header() : file->parts[chosen.front()].header;
  const bool one_field = file->parts[chosen.back()].header.field == header.field;
  std::vector<VisibilitySource*> parts(set.parts.size());
  std::ranges::transform(set.parts, parts.begin(), [](const auto& part) { return part.get(); });
  const detail::VisibilityChecksum rows = detail::checksum_of(parts, detail::RowContent::coordinates);
  return {header, one_field, first_release, rows.sha256, rows.extent};
}

}  // namespace fringekit
