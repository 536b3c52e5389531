#pragma once

#include <string>
#include <vector>

#include "fringekit/model/sky.hpp"

namespace fringekit::detail::sky {

/// The sources that came from one file, or from under one format line. They end where the next part's begin.
struct SkyPart {
  std::string where;
  std::size_t first_source = 0;
};

/// Throws InputError if two parts hold the same source, which would then count twice.
void refuse_repeats(const Sky& sky, const std::vector<SkyPart>& parts);

}  // namespace fringekit::detail::sky
