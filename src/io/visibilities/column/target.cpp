#include <algorithm>

#include "fringekit/io/provenance.hpp"
#include "fringekit/io/selection.hpp"
#include "io/visibilities/column/plan.hpp"
#include "io/visibilities/visibility_file.hpp"

namespace fringekit {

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
