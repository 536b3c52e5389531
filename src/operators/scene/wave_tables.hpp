#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "beam/spherical_waves.hpp"
#include "fringekit/model/beam.hpp"

namespace fringekit::detail {

/// The highest degree of these waves; -1 if their number is not that of whole degrees.
int degree_of(const SphericalWaves& waves);

/// A direction in the frames of an element's two feeds.
struct FeedAngles {
  double theta_rad = 0;
  std::array<double, 2> phi_rad{};
};

/// The spherical waves that a band needs, as the device reads them.
class WaveTables {
 public:
  explicit WaveTables(std::vector<double> channel_hz) : channel_hz_(std::move(channel_hz)) {}

  /// Returns the first set of each feed. With `unit`, the root mean square there becomes 1. What was added before is
  /// not added again.
  std::array<Index, 2> add(const NumericalElement& element, const std::optional<FeedAngles>& unit);

  std::vector<WaveSet> sets;
  std::vector<WaveTerm> terms;

 private:
  Index first_term_of(const SphericalWaves& waves);

  std::vector<double> channel_hz_;
  std::map<const SphericalWaves*, Index> first_terms_;
  std::map<std::tuple<const NumericalElement*, double, std::array<double, 2>>, std::array<Index, 2>> first_sets_;
};

}  // namespace fringekit::detail
