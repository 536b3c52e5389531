#pragma once

#include <filesystem>
#include <optional>

#include "fringekit/io/sky.hpp"
#include "fringekit/model/image_model.hpp"
#include "fringekit/model/prediction.hpp"
#include "fringekit/model/visibilities.hpp"
#include "io/config/configuration.hpp"

namespace fringekit::cli {

/// What `predict --sky` works from.
struct SkyInputs {
  Sky sky;
  SkyPredictionSettings settings;
  Paths files;                            ///< The skies, and then every other file that was read.
  std::optional<FloatWidth> precision{};  ///< Where a configuration gives one.

  /// Set it beforehand to read just the [beam] tables, for a run that release 297ac54 began and must end as it would.
  bool beams_only = false;
};

/// Reads a simulation's configuration, in TOML or OSKAR's settings, or a part of one, for the file that `header`
/// describes, and then the skies in `inputs.files`. What the flags have put in `options` and `inputs.settings`
/// overrides the keys. Throws InputError, naming the key, for a part that cannot apply to the file.
void read_beam_configuration(const std::filesystem::path& path, const VisibilityHeader& header,
                             const SkyOptions& options, SkyInputs& inputs);

}  // namespace fringekit::cli
