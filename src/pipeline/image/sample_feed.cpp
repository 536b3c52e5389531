#include "pipeline/image/sample_feed.hpp"

#include <algorithm>

#include "fringekit/core/launch.hpp"
#include "pipeline/image/team_arrays.hpp"

namespace fringekit::detail {
namespace {

template <class Real>
void add_to_cells(const RunExec& exec, const PlaneSamples<Real>& samples, double* sums) {
  const Real* const weight = samples.weight.data();
  const std::int32_t* const cell = samples.beam_cell;
  Kokkos::parallel_for(
      "fringekit::image::weigh_beam_cells", Range<RunExec>(exec, 0, static_cast<Index>(samples.weight.size())),
      KOKKOS_LAMBDA(Index sample) {
        if (weight[sample] > 0) Kokkos::atomic_add(sums + cell[sample], static_cast<double>(weight[sample]));
      });
}

}  // namespace

template <class Real>
SampleFeed<Real>::SampleFeed(const RunExec& exec, const ImageJob& job, const JobSize& size, const ImageShapes& shapes,
                             Tally& tally, RunTimes& times)
    : exec_(exec),
      job_(job),
      team_(job.team()),
      size_(size),
      shapes_(shapes),
      tally_(tally),
      times_(times),
      stream_(exec, shapes.stream, Ranks{}, times),
      batch_(exec, job, shapes.batch),
      weigher_(exec, geometry_of(job), shape_of(job), job.settings.weighting),
      beam_weights_(
          allocate<double*>(exec, "fringekit::image::beam_weights", job.beam_cells ? job.beam_cells->count() : 0)) {}

template <class Real>
MemoryUse SampleFeed<Real>::bytes(const ImageJob& job, const ImageShapes& shapes) {
  const MemoryUse weights{0, Weigher<Real>::scratch_bytes(geometry_of(job), shape_of(job), job.settings.weighting)};
  return weights + BlockStream<Real>::bytes(shapes.stream) + StokesBatch<Real>::bytes(job, shapes.batch) +
         AverageBeam::bytes(job);
}

template <class Real>
void SampleFeed<Real>::restart(bool equal_weights) {
  equal_weights_ = equal_weights;
  batches_.clear();
  tallied_reads_.clear();
}

/// Cuts the places into blocks, and visits each on the device.
template <class Real>
void SampleFeed<Real>::read(const std::vector<BlockPlace>& places,
                            const std::function<void(DeviceBlock<Real>&)>& visit) {
  const auto rows_at_once = [&](const BlockPlace& place) {
    return std::min(shapes_.stream.rows, shapes_.block_samples / place.range.channels);
  };
  StreamPass<Real> pass;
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

template <class Real>
void SampleFeed<Real>::load(Index batch) {
  if (std::exchange(loaded_, batch) == batch) return;
  const Region region("fringekit::image::load_batch");
  ++loads_;
  weighed_.clear();
  const Batch& wanted = batches_[batch];
  batch_.start(wanted);
  std::vector<BlockPlace> places(wanted.stretches.size());
  std::ranges::transform(wanted.stretches, places.begin(),
                         [&](const Stretch& stretch) { return batch_.place_of(stretch); });
  SampleCounts counts;
  read(places, [&](DeviceBlock<Real>& block) {
    if (equal_weights_) block.weight = {};
    counts += batch_.add(block);
  });
  if (tallied_reads_.emplace(wanted.first_plane, batch).second) tally_.read += counts;
}

/// The team keeps in step, so that an error on one rank ends the others within a batch.
template <class Real>
void SampleFeed<Real>::for_each_loaded(Index plane, const std::function<void(PlaneSamples<Real>)>& visit) {
  if (batches_.empty() || plane < batches_.front().first_plane ||
      plane >= batches_.front().first_plane + batches_.front().planes) {
    batches_ = next_batches(job_, size_, plane, shapes_.batch.samples);
    loaded_ = -1;
  }
  const Index own = size_.of_plane[plane] > 0 ? std::ssize(batches_) : 0, most = team_.maximum(own);
  for (Index k = 0; k < most; ++k) {
    if (k > 0) team_.throw_if_any_failed();
    if (k >= own) continue;
    load(k);
    const Phase phase("fringekit::image::weigh_and_grid", times_.computing_s);
    visit(batch_.samples(plane - batches_[k].first_plane));
    exec_.fence();
  }
}

template <class Real>
void SampleFeed<Real>::start_channel(Index image_channel, const std::function<void(double)>& advance) {
  tallied_planes_.clear();
  if (job_.beam_cells) clear_cells(exec_, beam_weights_.data(), job_.beam_cells->count());
  if (job_.settings.weighting.scheme == WeightScheme::natural) return;
  weigher_.clear();
  for (Index band = 0; band < job_.planes.subbands(); ++band) {
    for_each_loaded(image_channel * job_.planes.subbands() + band, [&](const PlaneSamples<Real>& samples) {
      weigher_.count(samples.sampling());
      if (advance) advance(static_cast<double>(samples.mask.size()));
    });
  }
  sum_over(exec_, team_, weigher_.density());
}

template <class Real>
void SampleFeed<Real>::for_each_batch(Index plane,
                                      const std::function<void(const PlaneSamples<Real>&, WeightTotals&)>& visit) {
  const bool is_first_visit = tallied_planes_.insert(plane).second;
  for_each_loaded(plane, [&](PlaneSamples<Real> samples) {
    if (!weighed_.contains(plane)) weighed_[plane] = weigher_.apply(samples.sampling(), samples.weight, samples.mask);
    WeightTotals totals = weighed_[plane];
    if (is_first_visit && job_.beam_cells) add_to_cells(exec_, samples, beam_weights_.data());
    samples.edition = loads_ * job_.planes.count() + plane;
    if (totals.used > 0) visit(samples, totals);
    if (is_first_visit) tally_.weighed += totals;
  });
}

template <class Real>
std::optional<AverageBeam> SampleFeed<Real>::average_beam(Index image_channel) {
  if (!job_.beam_cells) return std::nullopt;
  const Timer timer(times_.computing_s);
  sum_over(exec_, team_, beam_weights_);
  if (team_.rank() > 0) return std::nullopt;
  return AverageBeam(exec_, job_, image_channel, beam_weights_);
}

template <class Real>
bool SampleFeed<Real>::has_positive_weight() {
  bool found = false;
  std::vector<BlockPlace> places;
  for (const Stretch& stretch : size_.stretches) {
    VisibilitySource* const source = job_.windows[stretch.window];
    places.push_back({{stretch.first_row, stretch.rows, 0, std::ssize(source->header().frequency_hz)},
                      std::ssize(source->header().correlations),
                      stretch.window,
                      source});
  }
  read(places, [&](const DeviceBlock<Real>& block) {
    const std::vector<float> weights = download(exec_, block.weight.data(), static_cast<Index>(block.weight.size()));
    const std::size_t width = weights.size() / block.rows.size();
    for (std::size_t row = 0; row < block.rows.size(); ++row) {
      if (block.rows[row].antenna1 == block.rows[row].antenna2) continue;
      const auto own = std::span(weights).subspan(row * width, width);
      found = found || own.empty() || std::ranges::any_of(own, [](float weight) { return weight > 0; });
    }
  });
  return job_.ranks.maximum(found ? 1 : 0) > 0;
}

template class SampleFeed<float>;
template class SampleFeed<double>;

}  // namespace fringekit::detail
