#include "model/noise_weights.hpp"

#include <algorithm>
#include <cmath>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {

NoiseWeights::NoiseWeights(const VisibilityHeader& header) {
  const auto& sigmas_jy = header.antenna_sigma_jy;
  const auto require_axis = [](std::size_t size, std::size_t whole) {
    if (size == 1 || size == whole) return;
    throw ShapeError("antenna_sigma_jy needs one entry, or one for each, along its axes of antennas and channels");
  };
  if (sigmas_jy.empty()) return;
  require_axis(sigmas_jy.size(), header.telescope.antennas.size());
  std::size_t channels = 1;
  double least_jy = HUGE_VAL;
  for (const std::vector<float>& spectrum : sigmas_jy) {
    require_axis(spectrum.size(), header.frequency_hz.size());
    channels = std::max(channels, spectrum.size());
    for (const double sigma_jy : spectrum) least_jy = sigma_jy > 0 ? std::min(least_jy, sigma_jy) : least_jy;
  }
  if (std::isinf(least_jy)) return;

  // A weight must be finite in single precision, so an antenna without noise counts as the quietest that has some.
  constexpr double largest_root = 1e15;
  antennas_ = std::ssize(sigmas_jy);
  channels_ = static_cast<std::int64_t>(channels);
  roots_.clear();
  for (const std::vector<float>& spectrum : sigmas_jy) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const double sigma_jy = std::max<double>(least_jy, spectrum[spectrum.size() > 1 ? channel : 0]);
      roots_.push_back(std::clamp(1 / sigma_jy, 1 / largest_root, largest_root));
    }
  }
}

double NoiseWeights::mean(const VisibilityRow& row) const {
  double sum = 0;
  for (std::int64_t channel = 0; channel < channels_; ++channel) sum += at(row, channel);
  return sum / static_cast<double>(channels_);
}

double NoiseWeights::largest() const { return std::pow(std::ranges::max(roots_), 2); }

}  // namespace fringekit::detail
