#pragma once

#include <string>
#include <vector>

#include "fringekit/io/column.hpp"
#include "io/visibilities/column/history.hpp"
#include "io/visibilities/column/journal.hpp"

namespace fringekit::detail {

enum class ColumnWork {
  none,     ///< The run was done before.
  confirm,  ///< The first release did it, and the column is yet to get its checksums.
  start,    ///< The column needs new notes and a journal.
  resume    ///< It has them.
};

struct ColumnPlan {
  std::string column;
  std::string source;  ///< The column whose values the model joins, which may be the same. It is empty if none.
  FloatWidth precision = FloatWidth::single_precision;
  Run run;
  ColumnWork work = ColumnWork::start;
  ColumnHistory history;
  Progress progress;
  std::vector<int> fields_with_virtual_model;
  bool keeps_values = false;  ///< Whether rows that are not chosen hold values.
  /// Whether a model goes into rows that held nothing, in a column that is named as a model. If a power cut then loses
  /// some rows, a resumed run finds that by their checksums and is free to write them again.
  bool risks_nothing = false;
};

/// Decides what is left to do, and changes nothing. `file` was opened for update.
/// Throws InputError if the update could lose data, or add or subtract a model twice or from nothing.
ColumnPlan plan_update(const std::shared_ptr<VisibilityFile>& file, const ColumnUpdate& update);

/// The options with which the update's file must be opened.
ReadOptions reading_for(const ColumnUpdate& update);

/// Throws InputError if the update's field and window choose nothing, or a field that cannot be predicted.
std::vector<std::size_t> choose_usable_parts(const std::shared_ptr<VisibilityFile>& file, const ColumnUpdate& update,
                                             bool all_by_default);

/// The file's own spelling of a column to be written, or the usual one for a column that the format names.
std::string target_named(const VisibilityFile& file, const std::string& typed);

}  // namespace fringekit::detail
