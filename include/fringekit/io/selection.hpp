#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/io/column.hpp"

// A file may hold several fields and spectral windows. These find the ones that a job works on.

namespace fringekit {

/// Returns the spectral windows of one field of `set`, ready for `make_image`. `field` is a number or a name; without
/// it the first field is taken, with a warning if there are others. `window` is the number of one window; without it
/// all are taken. Throws InputError if nothing matches or if the field cannot be used.
std::vector<VisibilitySource*> choose_windows(const VisibilitySet& set, const std::optional<std::string>& field = {},
                                              const std::optional<std::string>& window = {});

/// What a caller must know of a file to read a model for it, before `open_model_column` locks and changes the file.
struct ColumnTarget {
  VisibilityHeader header;  ///< This describes the first field and window that the update chooses.
  bool one_field = false;   ///< This is false if the update covers several fields.
  /// This is true if the update resumes a run of release 297ac54. Pass it on as `SkyOptions::as_first_release`.
  bool resumes_first_release = false;
  std::string checksum;         ///< This is a SHA-256 of the rows' coordinates, to make `ColumnUpdate::identity` from.
  std::string checksum_extent;  ///< This says in words which rows that covers.
};

/// Only reads the file. Throws InputError if the update chooses no rows, or a field that cannot be predicted.
ColumnTarget inspect_column_target(const std::filesystem::path& path, const ColumnUpdate& update = {});

}  // namespace fringekit
