#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fringekit/pipeline/simulate.hpp"

namespace fringekit::cli {

struct Configuration {
  Simulation simulation;  ///< Its history lists the keys and values.
  FloatWidth precision = FloatWidth::single_precision;
  std::vector<std::filesystem::path> inputs;  ///< Every file that was read, the configuration too.
};

/// Reads a TOML configuration and the files that it names. Each of `assignments` is KEY=VALUE. Throws InputError.
Configuration read_configuration(const std::filesystem::path& path, const std::vector<std::string>& assignments);

}  // namespace fringekit::cli
