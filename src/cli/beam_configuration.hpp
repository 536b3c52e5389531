#pragma once

#include <filesystem>
#include <optional>

#include "cli/configuration.hpp"
#include "fringekit/io/sky.hpp"
#include "fringekit/pipeline/predict.hpp"

namespace fringekit::cli {

/// What `predict --sky` works from.
struct SkyInputs {
  Sky sky;
  SkyPredictionSettings settings;
  Paths files;                            ///< The skies, and then every other file that was read.
  std::optional<FloatWidth> precision{};  ///< Where a configuration gives one.
};

/// Reads a simulation's configuration, or only its [beam] tables, for the file that `header` describes, and then the
/// skies in `inputs.files`. What the flags have put in `options` and `inputs.settings` overrides the keys.
/// Throws InputError, naming the key, for a part that cannot apply to the file.
void read_beam_configuration(const std::filesystem::path& path, const VisibilityHeader& header,
                             const SkyOptions& options, SkyInputs& inputs);

}  // namespace fringekit::cli
