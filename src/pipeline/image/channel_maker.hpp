#pragma once

#include <memory>

#include "pipeline/image/plane_writer.hpp"
#include "pipeline/image/sample_feed.hpp"

namespace fringekit::detail {

/// What the makers of an image's channels work with. All of it outlives them.
template <class Real>
struct ImageWorkshop {
  RunExec exec;
  const ImageJob& job;
  const JobSize& size;
  const ImageShapes& shapes;
  const RunOptions& options;
  SampleFeed<Real>& feed;
  PlaneWriter<Real>& writer;
  Tally& tally;
  RunTimes& times;
};

/// Makes one channel of an image after another, with the other ranks of its team, and gives them to the writer.
class ChannelMaker {
 public:
  virtual ~ChannelMaker() = default;

  /// Returns false, and writes nothing, if the channel has no sample.
  virtual bool make(Index image_channel) = 0;

  /// Adds what it knows to the result. All ranks call it, after their last channel.
  virtual void finish(ImageResult& result) = 0;
};

template <class Real>
std::unique_ptr<ChannelMaker> make_dirty_channels(const ImageWorkshop<Real>& workshop);

template <class Real>
std::unique_ptr<ChannelMaker> make_cleaned_channels(const ImageWorkshop<Real>& workshop);

/// What the second holds. Needs no running Kokkos.
template <class Real>
MemoryUse cleaning_bytes(const ImageJob& job, const ImageShapes& shapes);

}  // namespace fringekit::detail
