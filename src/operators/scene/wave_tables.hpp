#pragma once

#include <array>
#include <map>
#include <vector>

#include "beam/spherical_waves.hpp"
#include "fringekit/model/beam.hpp"

namespace fringekit::detail {

/// The highest degree of these waves; -1 if their number is not that of whole degrees.
int degree_of(const SphericalWaves& waves);

/// The spherical waves that a band needs, as the device reads them.
class WaveTables {
 public:
  explicit WaveTables(std::vector<double> channel_hz) : channel_hz_(std::move(channel_hz)) {}

  /// Returns the first set of each feed. An element that was added before is not added again. With `normalise`, its
  /// root mean square at the zenith becomes 1.
  std::array<Index, 2> add(const NumericalElement& element, bool normalise);

  std::vector<WaveSet> sets;
  std::vector<WaveTerm> terms;

 private:
  std::vector<double> channel_hz_;
  std::map<std::pair<const NumericalElement*, bool>, std::array<Index, 2>> added_;
};

}  // namespace fringekit::detail
