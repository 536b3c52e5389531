#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "fringekit/io/visibilities.hpp"
#include "fringekit/model/column.hpp"

namespace fringekit {

enum class ColumnMode { write, add, subtract };

/// What to do about an earlier run on the column.
enum class EarlierRun {
  refuse,  ///< An unfinished one is an error.
  resume,  ///< Do what the same run has left to do, which may be all or nothing.
  discard  ///< Start again. An unfinished column can be written anew, but not added to or subtracted from.
};

struct ColumnUpdate {
  std::string column = "MODEL_DATA";  ///< Made, with zeros, if it is missing.
  ColumnMode mode = ColumnMode::write;
  EarlierRun earlier = EarlierRun::refuse;
  std::string identity;    ///< Any text that changes when the model does. A run is resumed only with the same.
  std::string provenance;  ///< Kept with the finished column: what made it, and from which inputs.
  ReadOptions reading{};   ///< How the file is understood. The model is stored in the same way.
};

/// Opens a column of UVH5 or a Measurement Set for `predict`, and keeps other writers out while it lives.
/// Throws InputError if the update cannot be made.
std::unique_ptr<ModelColumn> open_model_column(const std::filesystem::path& path, const ColumnUpdate& update = {});

}  // namespace fringekit
