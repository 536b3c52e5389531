#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/io/sky.hpp"
#include "fringekit/model/prediction.hpp"
#include "fringekit/model/schedule.hpp"
#include "fringekit/model/simulation.hpp"
#include "fringekit/model/visibilities.hpp"

// A configuration is a TOML file (docs/configuration.md) or, if its name ends in .ini, OSKAR's settings
// (docs/oskar.md). The readers throw an InputError that names the line and the key at fault.

namespace fringekit {

struct Configuration {
  /// This is ready for `simulate`. Its history lists the keys and their values, and its sources are in `sky.arrays`.
  Simulation simulation;
  FloatWidth precision = FloatWidth::single_precision;  ///< Copy this to the job's `RunOptions`.
  /// These are all the files that were read, including the configuration and the files inside folders.
  std::vector<std::filesystem::path> inputs;
  /// Only OSKAR's settings can name an output.
  std::optional<std::filesystem::path> output;
  /// A file with scans, fields, windows or a least elevation has one. Give it to `simulate` beside the simulation,
  /// whose own observation then has 0 times.
  std::optional<Schedule> schedule{};
};

/// A large sky is slow to read, and a caller that wants only the instrument can skip it.
enum class ConfigurationScope { everything, all_but_sky };

/// Reads a configuration and the files that it names. Each of `assignments` has the form KEY=VALUE, such as
/// "observation.times=10", and adds that key or replaces the file's value.
Configuration read_configuration(const std::filesystem::path& path, const std::vector<std::string>& assignments = {},
                                 ConfigurationScope scope = ConfigurationScope::everything);

/// The sky and the settings to give to `predict`.
struct PredictionInputs {
  Sky sky;  ///< Its sources are in `arrays`.
  SkyPredictionSettings settings;
  std::vector<std::filesystem::path> files;  ///< The skies come first, and then every other file that was read.
  std::optional<FloatWidth> precision{};     ///< This is empty unless the configuration sets a precision.
  bool some_patches = false;                 ///< Whether `sky` has only some of the files' patches.
};

/// Reads what is needed to predict `skies` into existing visibilities through a configuration's instrument: its beams,
/// gains, pointing errors and smearing. `header` describes those visibilities, so the configuration may leave out the
/// layout, the direction, the times and the channels. Its own sky files are not read.
///
/// Whatever the caller has changed from the defaults in `sky_options` and `settings` overrides the configuration.
/// `assignments` are as for `read_configuration`. With `sky_options.as_first_release`, only the [beam] tables are read.
PredictionInputs read_beam_configuration(const std::filesystem::path& path, const VisibilityHeader& header,
                                         const std::vector<std::filesystem::path>& skies,
                                         const SkyOptions& sky_options = {}, const SkyPredictionSettings& settings = {},
                                         const std::vector<std::string>& assignments = {});

}  // namespace fringekit
