#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "fringekit/model/image_settings.hpp"
#include "operators/imaging/channels.hpp"

namespace fringekit::detail {

/// The primary beam changes slowly, so the samples' weights are summed in cells that each have one beam. The cells are
/// (time, kind of the first antenna, kind of the second, frequency), and there is a set for each channel of the image.
class BeamCells {
 public:
  /// Reads the rows for their times. Throws InputError if the windows do not have the same antennas and pointing, or if
  /// the settings' instrument does not suit them.
  BeamCells(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings, const Planes& planes,
            const JulianDate& start);

  std::int64_t times() const { return std::ssize(mean_days_); }
  std::int64_t kinds() const { return std::ssize(instrument_.telescope.antennas); }
  std::int64_t frequencies() const { return frequencies_; }
  std::int64_t count() const { return times() * kinds() * kinds() * frequencies_; }

  /// A sample's cell is the sum of these two.
  std::int32_t of_row(const VisibilityRow& row) const;
  std::int32_t of_frequency(std::int64_t image_channel, double hz) const;

  JulianDate middle_of(std::int64_t time) const;

  /// Has one antenna of each kind, and a channel at the middle of each frequency's cell.
  Simulation instrument_for(std::int64_t image_channel) const;

 private:
  struct Band {
    double first_hz = 0;
    double step_hz = 1;
  };

  void keep_one_antenna_of_each_kind();
  void group_times(const std::set<double>& days, double longest_days);
  void cut_bands(const std::vector<VisibilitySource*>& windows, const Planes& planes, std::int64_t most_cells);

  Simulation instrument_;
  std::vector<std::int32_t> kind_of_antenna_;
  JulianDate start_;
  std::vector<double> first_days_;  // These two are of each cell's integrations, counted from `start_`.
  std::vector<double> mean_days_;
  std::int64_t frequencies_ = 1;
  std::vector<Band> bands_;
};

}  // namespace fringekit::detail
