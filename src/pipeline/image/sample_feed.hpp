#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "operators/imaging/average_beam.hpp"
#include "pipeline/image/shapes.hpp"
#include "pipeline/image/tally.hpp"

namespace fringekit::detail {

/// Gives this rank's samples of any plane, with their imaging weights, as often as they are wanted. Planes that share
/// one batch are read once and stay on the device. Others are read again for each visit.
template <class Real>
class SampleFeed {
 public:
  /// Counts what becomes of each sample in `tally`, once.
  SampleFeed(const RunExec& exec, const ImageJob& job, const JobSize& size, const ImageShapes& shapes, Tally& tally,
             RunTimes& times);

  static MemoryUse bytes(const ImageJob& job, const ImageShapes& shapes);

  FileThread& file_thread() { return stream_.file_thread(); }

  /// Forgets all that was read.
  void restart(bool equal_weights);

  /// Comes before the visits to the planes of one channel of the image, which are weighed on one uv grid.
  /// Uniform and Briggs weights take a pass of their own, which tells `advance` the size of each batch.
  void start_channel(Index image_channel, const std::function<void(double)>& advance = {});

  /// Visits each batch of the plane that has a sample to grid. A visit may correct the totals.
  void for_each_batch(Index plane, const std::function<void(const PlaneSamples<Real>&, WeightTotals&)>& visit);

  /// Follows the first visit to each of the channel's planes. Only the team's first rank gets it, and only if the
  /// settings have an instrument.
  std::optional<AverageBeam> average_beam(Index image_channel);

  /// Whether any cross-correlation has a weight above 0, flagged or not and in any channel.
  bool has_positive_weight();

 private:
  void read(const std::vector<BlockPlace>& places, const std::function<void(DeviceBlock<Real>&)>& visit);
  void load(Index batch);
  void for_each_loaded(Index plane, const std::function<void(PlaneSamples<Real>)>& visit);

  RunExec exec_;
  const ImageJob& job_;
  Ranks team_;
  const JobSize& size_;
  ImageShapes shapes_;
  Tally& tally_;
  RunTimes& times_;
  BlockStream<Real> stream_;
  StokesBatch<Real> batch_;
  Weigher<Real> weigher_;
  Array<double*> beam_weights_;

  bool equal_weights_ = false;
  std::vector<Batch> batches_;  // Of the plane in hand, and of those that share its one batch.
  Index loaded_ = -1;           // The one of those that is on the device.
  Index loads_ = 0;
  std::map<Index, WeightTotals> weighed_;            // The planes of the loaded batch that have their imaging weights.
  std::set<std::pair<Index, Index>> tallied_reads_;  // The first plane and the number of each batch that has been read.
  std::set<Index> tallied_planes_;
};

}  // namespace fringekit::detail
