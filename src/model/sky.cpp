#include "fringekit/model/sky.hpp"

#include <algorithm>

namespace fringekit {

bool is_polarised(const Source& source) {
  const auto polarised = [](const StokesFlux& flux) { return flux[1] != 0 || flux[2] != 0 || flux[3] != 0; };
  return polarised(source.stokes_jy) ||
         std::any_of(source.samples.begin(), source.samples.end(),
                     [&](const FluxSample& sample) { return polarised(sample.stokes_jy); });
}

}  // namespace fringekit
