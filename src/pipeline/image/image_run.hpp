#pragma once

#include "pipeline/image/channel_maker.hpp"

namespace fringekit::detail {

/// Makes this rank's share of one channel of the image after another.
template <class Real>
class ImageRun {
 public:
  ImageRun(const RunExec& exec, const ImageJob& job, const JobSize& size, Index batch_samples, ImageSink* sink,
           const RunOptions& options, RunTimes& times)
      : job_(job),
        size_(size),
        shapes_(job, size, batch_samples),
        feed_(exec, job, size, shapes_, tally_, times),
        writer_(exec, job, sink, options.precision, feed_.file_thread(), times) {
    const ImageWorkshop<Real> workshop{exec, job, size, shapes_, options, feed_, writer_, tally_, times};
    maker_ = job.settings.clean ? make_cleaned_channels(workshop) : make_dirty_channels(workshop);
  }

  /// Writes every channel.
  Tally run(bool equal_weights) {
    tally_ = {};
    feed_.restart(equal_weights);
    const Index channels = (size_.end_plane - size_.first_plane) / job_.planes.subbands();
    const Index turns = job_.ranks.maximum(channels);
    feed_.file_thread().drained_after([&] {
      for (Index turn = 0; turn < turns; ++turn) {
        if (turn < channels) make_channel(size_.first_plane + turn);
        writer_.hand_over(turn);
      }
    });
    tally_.sum_over(job_.ranks);
    return tally_;
  }

  bool has_positive_weight() { return feed_.has_positive_weight(); }

  /// Gives the result what the run found beside the pixels.
  void finish(ImageResult& result) {
    result.peak = writer_.peak();
    if (job_.ranks.rank() == 0) result.image.beams = writer_.beams();
    maker_->finish(result);
  }

 private:
  void make_channel(Index channel) {
    const Region region("fringekit::image::plane");
    if (maker_->make(channel)) return;
    writer_.write_blank(channel);
    if (job_.team().rank() == 0) ++tally_.blank_planes;
  }

  const ImageJob& job_;
  const JobSize& size_;
  ImageShapes shapes_;
  Tally tally_;
  SampleFeed<Real> feed_;
  PlaneWriter<Real> writer_;
  std::unique_ptr<ChannelMaker> maker_;
};

}  // namespace fringekit::detail
