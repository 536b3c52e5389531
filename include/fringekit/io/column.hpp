#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/io/visibilities.hpp"
#include "fringekit/model/column.hpp"

namespace fringekit {

/// What to do about an earlier run on the column.
enum class EarlierRun {
  refuse,  ///< An unfinished one is an error.
  resume,  ///< Do what the same run has left to do, which may be all or nothing.
  /// Start again, with `overwrite`. An unfinished column can be written anew, but is added to or subtracted from only
  /// if another program has rewritten it since.
  discard
};

struct ColumnUpdate {
  std::string column = "MODEL_DATA";  ///< Made if it is missing, unless the model is to be subtracted from it.
  ColumnMode mode = ColumnMode::write;
  EarlierRun earlier = EarlierRun::refuse;
  std::string identity;    ///< Any text that changes when the model does. A run is resumed only with the same.
  std::string provenance;  ///< Kept with the finished column: what made it, and from which inputs.
  ReadOptions reading{};   ///< How the file is understood. The model is stored in the same way.
  /// With `add` or `subtract`, the column whose values the model joins, if that is not `column` itself.
  std::string from{};
  std::optional<std::string> field{};   ///< A number, a name or "all". A file with several fields needs one.
  std::optional<std::string> window{};  ///< The number of one spectral window, in place of all.
  bool overwrite = false;               ///< Allows replacing values that are not a model.
  /// Texts that stay the same when only the options or the file's coordinates change, such as a checksum of the
  /// sources. A resumed run refuses to add or subtract a model if one of these is that of another which the column has
  /// had.
  std::vector<std::string> model_aliases{};
};

/// Opens a column of UVH5 or a Measurement Set for `predict`. Other writers are kept out while it lives, and readers
/// until it is finished. So a set from `open_visibilities` on the same file must be destroyed first.
/// Throws InputError if the update cannot be made.
std::unique_ptr<ModelColumn> open_model_column(const std::filesystem::path& path, const ColumnUpdate& update = {});

}  // namespace fringekit
