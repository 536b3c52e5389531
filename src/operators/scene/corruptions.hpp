#pragma once

// What the instrument gets wrong, worked out on the host. Each value follows from its absolute time and channel.

#include "fringekit/model/schedule.hpp"
#include "operators/scene/scene.hpp"

namespace fringekit::detail {

/// What comes before a scan in its observation, through which the random gains and the jitter go on.
struct ScanOffset {
  std::int64_t earlier_times = 0;
  double idle_s = 0;  ///< The gaps, added up.
};

std::vector<ScanOffset> scan_offsets(const std::vector<Scan>& scans, double integration_s);

/// Each gives `seed`, unless that is `automatic_seed`. The first is for gains and pointing errors.
std::uint64_t instrument_seed(const Simulation& simulation, std::uint64_t seed);
std::uint64_t noise_seed(const Simulation& simulation, std::uint64_t seed);

/// (antenna): along the l and m of each dish's own frame.
std::vector<std::array<double, 2>> pointing_offsets_rad(const Simulation& simulation, std::int64_t time,
                                                        const ScanOffset& offset = {});

inline bool has_gains(const Simulation& simulation) { return simulation.gain_table || simulation.random_gains; }

/// (channel, antenna, feed).
std::vector<std::complex<double>> antenna_gains(const Simulation& simulation, std::int64_t time,
                                                std::int64_t first_channel, std::int64_t channels,
                                                const ScanOffset& offset = {});

/// A sample's sigma is the product of this for its two antennas.
double root_sigma(const Simulation& simulation, const Noise& noise, std::int64_t antenna, std::int64_t channel);

}  // namespace fringekit::detail
