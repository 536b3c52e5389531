#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "fringekit/core/launch.hpp"
#include "pipeline/image/memory.hpp"

namespace fringekit::detail {

/// Within these sums of weights, single precision has room on both sides for the visibilities and the kernels.
inline constexpr double least_single_norm = 1e-15;
inline constexpr double most_single_norm = 1e25;

/// What became of the samples, over all planes.
struct Tally {
  SampleCounts read;
  WeightTotals weighed;
  Index blank_planes = 0;
  Index planes_without_beam = 0;
  Index extreme_planes = 0;    ///< With a sum of weights that does not suit single precision.
  Index overflown_layers = 0;  ///< With a pixel that the output cannot hold.

  bool exceeds_single_precision() const {
    return extreme_planes > 0 || overflown_layers > 0 || read.infinite > 0 || (blank_planes > 0 && read.faint > 0);
  }

  /// Sums the counts over all ranks. The sum of weights stays local.
  void sum_over(const Ranks& ranks) {
    const std::array counts{&read.taken,          &read.unweighted, &read.not_finite,  &read.infinite,
                            &read.faint,          &weighed.used,    &weighed.off_grid, &blank_planes,
                            &planes_without_beam, &extreme_planes,  &overflown_layers};
    std::array<Index, counts.size()> totals{};
    for (std::size_t k = 0; k < counts.size(); ++k) totals[k] = *counts[k];
    ranks.sum(totals);
    for (std::size_t k = 0; k < counts.size(); ++k) *counts[k] = totals[k];
  }
};

/// Images this rank's share of one plane after another, batch by batch.
template <class Real>
class ImageRun {
 public:
  ImageRun(const RunExec& exec, const ImageJob& job, const JobSize& size, Index batch_samples, ImageSink* sink,
           const RunOptions& options, RunTimes& times)
      : exec_(exec),
        job_(job),
        team_(job.team()),
        size_(size),
        shapes_(job, size, batch_samples),
        options_(options),
        times_(times),
        stream_(exec, shapes_.stream, Ranks{}, times),
        batch_(exec, job, shapes_.batch),
        imager_(exec, job, shapes_.imager),
        writer_(exec, job, sink, options.precision, stream_.file_thread(), times) {}

  const Imager<Real>& imager() const { return imager_; }
  const PlaneWriter<Real>& writer() const { return writer_; }

  /// Writes every plane.
  Tally run(bool equal_weights) {
    equal_weights_ = equal_weights;
    tally_ = {};
    samples_done_ = 0;
    batches_.clear();
    const Index turns = job_.ranks.maximum(size_.end_plane - size_.first_plane);
    stream_.file_thread().drained_after([&] {
      for (Index turn = 0; turn < turns; ++turn) {
        if (size_.first_plane + turn < size_.end_plane) make_plane(size_.first_plane + turn);
        writer_.hand_over(turn);
      }
    });
    tally_.sum_over(job_.ranks);
    return tally_;
  }

  /// Whether any cross-correlation has a weight above 0, flagged or not and in any channel.
  bool has_positive_weight() {
    bool found = false;
    std::vector<float> weights;
    std::vector<BlockPlace> places;
    for (const Stretch& stretch : size_.stretches) {
      VisibilitySource* const source = job_.windows[stretch.window];
      places.push_back({{stretch.first_row, stretch.rows, 0, std::ssize(source->header().frequency_hz)},
                        std::ssize(source->header().correlations),
                        stretch.window,
                        source});
    }
    read(places, [&](const DeviceBlock<Real>& block) {
      weights.resize(block.weight.size());
      copy_to_host(exec_, block.weight.data(), std::ssize(weights), weights.data());
      exec_.fence();
      const std::size_t width = weights.size() / block.rows.size();
      for (std::size_t row = 0; row < block.rows.size(); ++row) {
        if (block.rows[row].antenna1 == block.rows[row].antenna2) continue;
        const auto own = std::span(weights).subspan(row * width, width);
        found = found || own.empty() || std::ranges::any_of(own, [](float weight) { return weight > 0; });
      }
    });
    return job_.ranks.maximum(found ? 1 : 0) > 0;
  }

 private:
  /// Cuts the places into blocks, and visits each on the device.
  void read(const std::vector<BlockPlace>& places, const std::function<void(DeviceBlock<Real>&)>& visit) {
    const auto rows_at_once = [&](const BlockPlace& place) {
      return std::min(shapes_.stream.rows, shapes_.block_samples / place.range.channels);
    };
    Pass<Real> pass;
    for (const BlockPlace& place : places) pass.rounds += ceil_div(place.range.rows, rows_at_once(place));
    pass.next_round = [&, place = places.begin(), done = Index{0}]() mutable {
      for (; done >= place->range.rows; done = 0) ++place;
      BlockPlace block = *place;
      block.range.first_row += done;
      block.range.rows = std::min(rows_at_once(block), block.range.rows - done);
      done += block.range.rows;
      return Round{block};
    };
    pass.compute = visit;
    stream_.run(pass);
  }

  SampleCounts load(const Batch& batch) {
    const Region region("fringekit::image::load_batch");
    batch_.start(batch);
    std::vector<BlockPlace> places(batch.stretches.size());
    std::ranges::transform(batch.stretches, places.begin(),
                           [&](const Stretch& stretch) { return batch_.place_of(stretch); });
    SampleCounts counts;
    read(places, [&](DeviceBlock<Real>& block) {
      if (equal_weights_) block.weight = {};
      counts += batch_.add(block);
    });
    return counts;
  }

  void make_plane(Index plane) {
    const Region region("fringekit::image::plane");
    if (batches_.empty() || plane == batches_.front().first_plane + batches_.front().planes) {
      batches_ = next_batches(job_, size_, plane, shapes_.batch.samples);
      if (batches_.size() == 1) tally_.read += load(batches_.front());
    }
    const bool has_samples = grid_plane(plane);
    has_samples ? write_plane(plane) : writer_.write_blank(plane);
    if (team_.rank() > 0) return;
    if (!has_samples) {
      ++tally_.blank_planes;
    } else if (!writer_.fit_beam(plane)) {
      ++tally_.planes_without_beam;
    }
  }

  /// Visits the plane's samples in each batch. A lone batch is on the device already. The team keeps in step, so that
  /// an error on one rank ends the others within a batch.
  template <class Visit>
  SampleCounts for_each_batch(Index plane, const Visit& visit) {
    SampleCounts counts;
    const Index own = size_.of_plane[plane] > 0 ? std::ssize(batches_) : 0, most = team_.maximum(own);
    for (Index k = 0; k < most; ++k) {
      if (k > 0) team_.throw_if_any_failed();
      if (k >= own) continue;
      if (own > 1) counts += load(batches_[k]);
      const Phase phase("fringekit::image::weigh_and_grid", times_.computing_s);
      visit(batch_.samples(plane - batches_[k].first_plane));
      exec_.fence();
    }
    return counts;
  }

  /// Returns whether any rank gridded a sample.
  bool grid_plane(Index plane) {
    const bool counts_first = job_.settings.weighting.scheme != WeightScheme::natural;
    // A pass that only counts is taken for as long as one layer.
    const auto steps = static_cast<double>(job_.layers() + (counts_first ? 1 : 0));
    if (counts_first) {
      imager_.weigher().clear();
      for_each_batch(plane, [&](const PlaneSamples<Real>& samples) {
        imager_.weigher().count(samples.sampling());
        advance(static_cast<double>(samples.mask.size()) / steps);
      });
      if (team_.count() > 1) sum_densities();
    }
    const Index used_before = tally_.weighed.used;
    tally_.read += for_each_batch(plane, [&](const PlaneSamples<Real>& samples) {
      const double step = static_cast<double>(samples.mask.size()) / steps;
      const double after = samples_done_ + step * static_cast<double>(job_.layers());
      tally_.weighed += imager_.add(samples, [&] { advance(step); });
      samples_done_ = after;
    });
    return team_.maximum(tally_.weighed.used - used_before) > 0;
  }

  void sum_densities() {
    const Array<double**>& density = imager_.weigher().density();
    std::vector<double> cells(density.size());
    copy_to_host(exec_, density.data(), std::ssize(cells), cells.data());
    exec_.fence();
    team_.sum(std::span(cells));
    copy_to_device(exec_, cells.data(), std::ssize(cells), density.data());
    exec_.fence();
  }

  void write_plane(Index plane) {
    double norm = imager_.norm();
    const bool contributes = norm != 0;
    team_.sum(std::span(&norm, 1));
    if (!(norm >= least_single_norm && norm <= most_single_norm)) ++tally_.extreme_planes;
    for (Index index = 0; index < job_.layers(); ++index) {
      const auto layer = contributes ? std::optional(imager_.take(index, norm)) : std::nullopt;
      if (!writer_.write_layer(plane, index, layer)) ++tally_.overflown_layers;
    }
  }

  void advance(double samples) {
    samples_done_ += samples;
    // The last hundredth is for what follows the last batch, and a second run does not turn the bar back.
    shown_ = std::max(shown_, 0.99 * samples_done_ / static_cast<double>(size_.total));
    if (options_.progress) options_.progress(shown_);
  }

  RunExec exec_;
  const ImageJob& job_;
  Ranks team_;
  const JobSize& size_;
  ImageShapes shapes_;
  const RunOptions& options_;
  RunTimes& times_;
  BlockStream<Real> stream_;
  StokesBatch<Real> batch_;
  Imager<Real> imager_;
  PlaneWriter<Real> writer_;

  bool equal_weights_ = false;
  std::vector<Batch> batches_;  // Of the plane in hand, and of those that share its one batch.
  Tally tally_;
  double samples_done_ = 0;
  double shown_ = 0;
};

}  // namespace fringekit::detail
