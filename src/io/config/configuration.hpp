#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/simulation.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit::cli {

using Paths = std::vector<std::filesystem::path>;

inline void append(Paths& paths, const Paths& more) { paths.insert(paths.end(), more.begin(), more.end()); }

struct Configuration {
  Simulation simulation;  ///< Its history lists the keys and values.
  FloatWidth precision = FloatWidth::single_precision;
  Paths inputs;  ///< Every file that was read, within folders too, and the configuration.
  std::optional<std::filesystem::path> output;  ///< Where the configuration names one.
};

enum class Reading { everything, all_but_sky };

/// Reads TOML, or OSKAR's settings from an .ini, and the files that it names. Each of `assignments` is KEY=VALUE.
/// Throws InputError.
Configuration read_configuration(const std::filesystem::path& path, const std::vector<std::string>& assignments,
                                 Reading reading = Reading::everything);

}  // namespace fringekit::cli
