#pragma once

#include <memory>

#include "fringekit/model/solutions.hpp"
#include "io/config/settings.hpp"

namespace fringekit::detail::config {

/// Reads gains.file if that is an H5parm, and adds it to `inputs`. Otherwise it gives null, and refuses the keys that
/// need one.
std::shared_ptr<const Solutions> read_solution_keys(const Settings& settings, Paths& inputs);

}  // namespace fringekit::detail::config
