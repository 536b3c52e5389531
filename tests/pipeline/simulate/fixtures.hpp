#pragma once

#include <complex>
#include <vector>

#include "fringekit/model.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "validation/direct_sum.hpp"

namespace fringekit::test {

inline constexpr double degree = pi / 180;
inline constexpr double arcsecond = degree / 3600;
inline constexpr std::int64_t mebibyte = 1 << 20;
inline constexpr FloatWidth precisions[] = {FloatWidth::single_precision, FloatWidth::double_precision};

inline double by_width(FloatWidth width, double for_single, double for_double) {
  return width == FloatWidth::single_precision ? for_single : for_double;
}

RunOptions run_options(FloatWidth precision, std::int64_t max_memory_bytes = RunOptions().max_memory_bytes);

/// Keeps a whole run, and fails the test if the sink's protocol is broken.
class Recording : public VisibilitySink {
 public:
  void begin(const VisibilityHeader& announced) override;
  void write(const VisibilityBlock<float>& block) override;
  void write(const VisibilityBlock<double>& block) override;
  void finish() override;

  Sample at(std::int64_t row, std::int64_t channel, int correlation) const {
    return vis.at((row * std::ssize(header.frequency_hz) + channel) * header.correlations.size() + correlation);
  }

  VisibilityHeader header;
  std::vector<VisibilityRow> rows;
  std::vector<Sample> vis;
  std::vector<BlockRange> blocks;
  bool begun = false;
  bool finished = false;

 private:
  template <class Real>
  void keep(const VisibilityBlock<Real>& block);

  std::vector<int> writes_;  // Of each row and channel.
};

Recording record(const Simulation& simulation, const RunOptions& options);

/// Antennas scattered over 4 km in the Karoo, tracking a field two hours west of the meridian. The sky is empty.
Simulation small_observation(int antennas = 7);

/// A flat, unpolarised 1 Jy point at these direction cosines.
Source source_at(const Direction& centre, double l, double m);

/// Points and Gaussians of every kind of spectrum within about a degree of the centre.
Sky random_sky(const Direction& centre, int sources, bool polarised);

/// A smooth complex pattern that covers `random_sky`, and whose planes end inside `small_observation`'s band.
TabulatedBeam smooth_cube(int correlations);

/// Rows of elements with every kind of error, `radius_m` across at most.
StationLayout random_layout(int elements, double radius_m, unsigned seed);

/// A smooth far field on three planes, the last of which lies inside `small_observation`'s band.
FieldBeam smooth_field();

CosineTaperBeam squinting_taper();

}  // namespace fringekit::test
