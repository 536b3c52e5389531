#pragma once

#include "fringekit/model/schedule.hpp"
#include "operators/scene/corruptions.hpp"

namespace fringekit::detail {

/// Gives each scan of a schedule, in each window, as a simulation of its own. Whatever belongs to the whole observation
/// is settled first, so that it does not follow a scan's own start.
class ScanSimulations {
 public:
  /// Both outlive this. Throws InputError if the schedule is bad, or the gain table does not fit it.
  ScanSimulations(const Simulation& whole, const Schedule& schedule);

  /// The result holds until the next call, since the sky and the beams are too large to copy for each.
  const Simulation& at(std::int64_t scan, std::int64_t window);

  const ScanOffset& offset(std::int64_t scan) const { return offsets_[scan]; }

  /// Of the whole output, as a `ScheduleSink` takes it.
  VisibilityHeader header(FloatWidth precision);

 private:
  const Simulation& whole_;
  const Schedule& schedule_;
  Simulation current_;
  std::vector<ScanOffset> offsets_;
  std::uint64_t noise_shift_ = 0;
};

}  // namespace fringekit::detail
