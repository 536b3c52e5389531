#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// The inverse variances of the noise that a header states, or 1 where it states none.
class NoiseWeights {
 public:
  NoiseWeights() = default;

  /// Throws ShapeError unless `antenna_sigma_jy` fits the header's antennas and channels.
  explicit NoiseWeights(const VisibilityHeader& header);

  bool varies_with_channel() const { return channels_ > 1; }
  bool varies() const { return roots_.size() > 1; }

  double at(const VisibilityRow& row, std::int64_t channel) const {
    return root(row.antenna1, channel) * root(row.antenna2, channel);
  }

  /// Over the band.
  double mean(const VisibilityRow& row) const;

  /// That of a baseline of two of the most sensitive antennas, in their best channel.
  double largest() const;

  /// A weight is the product of this for its two antennas.
  double root(std::int64_t antenna, std::int64_t channel) const {
    return roots_[(antennas_ > 1 ? antenna * channels_ : 0) + (channels_ > 1 ? channel : 0)];
  }

 private:
  std::int64_t antennas_ = 1;
  std::int64_t channels_ = 1;
  std::vector<double> roots_{1};  // One over sigma, as (antenna, channel).
};

}  // namespace fringekit::detail
