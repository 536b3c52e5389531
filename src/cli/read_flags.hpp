#pragma once

#include <string>

#include "cli/commands.hpp"
#include "fringekit/io/visibilities.hpp"

namespace fringekit::cli {

/// Throws an InputError that names the flag.
ReadOptions parse_read_flags(const ReadFlags& flags);

/// The flags that were given, each after a blank, for a run's history and identity.
std::string typed_options(const ReadFlags& flags);

}  // namespace fringekit::cli
