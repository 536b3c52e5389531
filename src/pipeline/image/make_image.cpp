#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/pipeline/image.hpp"
#include "pipeline/image/memory.hpp"

namespace fringekit {
namespace detail {
namespace {

/// Copies the middle `side` by `side` pixels of a layer to `out` (y, x), in Jy/beam.
template <class Real, class Host>
void copy_middle(const Layer<Real>& layer, const Host& pixels, Index side, double* out) {
  // Tiles keep a transposition within the cache.
  constexpr Index tile = 32;
  const Index margin = (static_cast<Index>(pixels.extent(0)) - side) / 2;
  for (Index first_x = 0; first_x < side; first_x += tile) {
    for (Index y = 0; y < side; ++y) {
      for (Index x = first_x; x < std::min(first_x + tile, side); ++x) {
        out[y * side + x] =
            layer.scale * (layer.x_first ? pixels(margin + x, margin + y) : pixels(margin + y, margin + x));
      }
    }
  }
}

/// Within these sums of weights, single precision has room on both sides for the visibilities and the kernels.
constexpr double least_single_norm = 1e-15;
constexpr double most_single_norm = 1e25;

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

  /// The counts, that is: the sum of the weights stays this rank's.
  void add_those_of(const Ranks& ranks) {
    const std::array counts{&read.taken,          &read.unweighted, &read.not_finite,  &read.infinite,
                            &read.faint,          &weighed.used,    &weighed.off_grid, &blank_planes,
                            &planes_without_beam, &extreme_planes,  &overflown_layers};
    std::array<Index, counts.size()> totals{};
    for (std::size_t k = 0; k < counts.size(); ++k) totals[k] = *counts[k];
    ranks.sum(totals);
    for (std::size_t k = 0; k < counts.size(); ++k) *counts[k] = totals[k];
  }
};

/// Images this rank's share of one plane after another, block by block.
template <class Real, class Method>
class Imager {
 public:
  Imager(const ImageJob& job, const JobSize& size, Index capacity, const RunOptions& options)
      : job_(job),
        team_(job.team()),
        size_(size),
        capacity_(capacity),
        options_(options),
        loader_(exec_, job, BlockShape(job, size, capacity)),
        weigher_(exec_, geometry_of(job), shape_of(job), job.settings.weighting),
        method_(exec_, job, std::min(capacity, size.largest_plane)) {}

  const std::string& description() const { return method_.description; }

  /// Sets the pixels and beams of the planes that have data.
  Tally run(bool equal_weights, PlaneStore& store) {
    equal_weights_ = equal_weights;
    tally_ = {};
    samples_done_ = 0;
    blocks_.clear();
    const Index turns = job_.ranks.maximum(size_.end_plane - size_.first_plane);
    for (Index turn = 0; turn < turns; ++turn) {
      if (size_.first_plane + turn < size_.end_plane) make_plane(size_.first_plane + turn, store);
      store.hand_over(turn);
    }
    tally_.add_those_of(job_.ranks);
    return tally_;
  }

 private:
  void make_plane(Index plane, PlaneStore& store) {
    if (blocks_.empty() || plane == blocks_.front().first_plane + blocks_.front().planes) {
      blocks_ = next_blocks(job_, size_, plane, capacity_);
      if (blocks_.size() == 1) tally_.read += loader_.load(blocks_.front(), equal_weights_);
    }
    const bool has_samples = sum_plane(plane);
    if (has_samples) store_plane(plane, store);
    if (team_.rank() > 0) return;
    if (!has_samples) {
      ++tally_.blank_planes;
    } else if (!store.fit_beam(plane)) {
      ++tally_.planes_without_beam;
    }
  }

  /// The team keeps in step, so that an error on one rank ends the others within a block.
  template <class Visit>
  void for_each_block(Index plane, const Visit& visit) {
    const Index own = size_.of_plane[plane] > 0 ? std::ssize(blocks_) : 0, most = team_.maximum(own);
    for (Index k = 0; k < most; ++k) {
      if (k > 0) team_.throw_if_any_failed();
      if (k < own) visit(blocks_[k]);
    }
  }

  /// A lone block is on the device already. Returns whether any rank gridded a sample.
  bool sum_plane(Index plane) {
    const Index within = plane - blocks_.front().first_plane;
    const bool streamed = blocks_.size() > 1;
    const bool counts_first = job_.settings.weighting.scheme != WeightScheme::natural;
    // A pass that only counts is taken for as long as one layer.
    const auto steps = static_cast<double>(layers_of(job_) + (counts_first ? 1 : 0));
    if (counts_first) {
      weigher_.clear();
      for_each_block(plane, [&](const Block& block) {
        if (streamed) loader_.load(block, equal_weights_);
        const PlaneSamples<Real> samples = loader_.samples(within);
        weigher_.count(samples.sampling());
        advance(static_cast<double>(samples.mask.size()) / steps);
      });
      if (team_.count() > 1) add_up_densities();
    }
    const Index used_before = tally_.weighed.used;
    for_each_block(plane, [&](const Block& block) {
      if (streamed) tally_.read += loader_.load(block, equal_weights_);
      const PlaneSamples<Real> samples = loader_.samples(within);
      const double step = static_cast<double>(samples.mask.size()) / steps;
      WeightTotals totals = weigher_.apply(samples.sampling(), samples.weight, samples.mask);
      if (totals.used > 0) {
        const Index dropped = method_.add(samples, totals, [&] { advance(step); });
        totals.used -= dropped;
        totals.off_grid += dropped;
      } else {
        samples_done_ += step * static_cast<double>(layers_of(job_));
      }
      tally_.weighed += totals;
    });
    return team_.maximum(tally_.weighed.used - used_before) > 0;
  }

  void add_up_densities() {
    exec_.fence();
    const auto cells = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, weigher_.density());
    team_.sum(std::span<double>(cells.data(), cells.size()));
    Kokkos::deep_copy(exec_, weigher_.density(), cells);
    exec_.fence();
  }

  void store_plane(Index plane, PlaneStore& store) {
    double norm = method_.norm();
    const bool contributes = norm != 0;
    team_.sum(std::span<double>(&norm, 1));
    if (!(norm >= least_single_norm && norm <= most_single_norm)) ++tally_.extreme_planes;
    const double most = options_.precision == FloatWidth::single_precision ? std::numeric_limits<float>::max()
                                                                           : std::numeric_limits<double>::max();
    for (Index index = 0; index < layers_of(job_); ++index) {
      const std::span<double> out = store.pixels(plane, index);
      if (contributes) {
        const Layer<Real> layer = method_.take(index, norm);
        exec_.fence();
        const auto pixels = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, layer.pixels);
        copy_middle(layer, pixels, store.side(index), out.data());
      } else {
        std::fill(out.begin(), out.end(), 0.0);
      }
      team_.sum(out);
      if (!std::all_of(out.begin(), out.end(), [&](double pixel) { return std::abs(pixel) <= most; })) {
        ++tally_.overflown_layers;
      }
    }
  }

  void advance(double samples) {
    samples_done_ += samples;
    // The last hundredth is for what follows the last block, and a second run does not turn the bar back.
    shown_ = std::max(shown_, 0.99 * samples_done_ / static_cast<double>(size_.total));
    if (options_.progress) options_.progress(shown_);
  }

  ImageExec exec_;
  const ImageJob& job_;
  Ranks team_;
  const JobSize& size_;
  Index capacity_;
  const RunOptions& options_;
  BlockLoader<Real> loader_;
  Weigher<Real> weigher_;
  Method method_;

  bool equal_weights_ = false;
  std::vector<Block> blocks_;  // Of the plane in hand, and of those that share its one block.
  Tally tally_;
  double samples_done_ = 0;
  double shown_ = 0;
};

void require_something_gridded(const Tally& tally) {
  if (tally.weighed.used > 0) return;
  if (tally.read.taken == 0) {
    throw InputError(tally.read.not_finite > 0 ? "nothing to image: no unflagged cross-correlation is finite"
                     : tally.read.unweighted > 0
                         ? "nothing to image: no unflagged cross-correlation has a weight above 0"
                         : "nothing to image: every sample is flagged or an auto-correlation");
  }
  if (tally.weighed.off_grid == 0) {
    throw InputError(
        message("nothing to image: all ", tally.read.taken, " samples lie outside the uv range or the taper"));
  }
  throw InputError(
      message("nothing to image: all ", tally.weighed.off_grid, " samples fall off the uv grid; use smaller pixels"));
}

void warn_of_gaps(const ImageJob& job, const Tally& tally) {
  if (job.hand)
    warn("the visibilities hold one parallel hand, so the image is labelled " + name_of(*job.hand) + ", not Stokes I");
  if (tally.read.not_finite > 0) {
    warn(message(tally.read.not_finite,
                 " unflagged samples were left out because their value, weight or uvw is not finite"));
  }
  if (tally.blank_planes > 0) {
    warn(message(tally.blank_planes, " of the cube's ", job.planes.count(), " planes have no sample, and hold NaN"));
  }
  if (tally.planes_without_beam > 0) {
    warn(message("no beam could be fitted",
                 job.planes.count() > 1 ? message(" in ", tally.planes_without_beam, " planes") : "",
                 ": the point-spread function has no closed main lobe in this image"));
  }
}

/// The two public calls, for one precision and method.
template <class Real, class Method>
struct Pipeline {
  static Index least_bytes(const ImageJob& job, const RunOptions& options) {
    const JobSize size(job);
    return ImageMemory<Real, Method>(job, size, host_limits(options)).least_bytes();
  }

  /// Gives nothing if the weights or the visibilities need double precision.
  static std::optional<ImageResult> run(const ImageJob& job, const RunOptions& options) {
    const JobSize size(job);
    const Index capacity = ImageMemory<Real, Method>(job, size, all_limits(options)).block_samples();
    PlaneStore store(job, options.precision);
    Imager<Real, Method> imager(job, size, capacity, options);
    Tally tally = imager.run(false, store);
    // Some correlators leave the weights unset. Where any is set, one of 0 or less stands for a flag.
    if (tally.read.taken == 0 && tally.read.unweighted > 0 && !has_positive_weight(job.windows, job.ranks)) {
      warn("no sample has a positive weight, so all are weighted equally");
      tally = imager.run(true, store);
    }
    if (std::is_same_v<Real, float> && tally.exceeds_single_precision()) return std::nullopt;
    if (tally.overflown_layers > 0) {
      throw InputError(options.precision == FloatWidth::single_precision
                           ? "the image has pixels beyond the range of single precision; flag the huge visibilities, "
                             "or use --precision double"
                           : "the sums are beyond the range of double precision; flag the huge visibilities");
    }
    require_something_gridded(tally);
    warn_of_gaps(job, tally);

    ImageResult result = std::move(store).take();
    result.samples_used = tally.weighed.used;
    result.samples_off_grid = tally.weighed.off_grid;
    result.image.history.push_back(imager.description());
    result.image.history.push_back(
        message(result.samples_used, " samples used, ", result.samples_off_grid, " off the grid"));
    if (result.psf) {
      result.psf->beams = result.image.beams;
      result.psf->history = result.image.history;
      result.psf->history.emplace_back("This is the point-spread function of that image");
    }
    if (options.progress) options.progress(1);
    return result;
  }
};

template <class Real, class Call>
auto with_method(const ImageJob& job, const Call& call) {
  return job.settings.w_projection ? call(Pipeline<Real, WProjectionMethod<Real>>{})
                                   : call(Pipeline<Real, GridderMethod<Real>>{});
}

template <class Call>
auto with_pipeline(const ImageJob& job, const RunOptions& options, const Call& call) {
  return options.precision == FloatWidth::single_precision ? with_method<float>(job, call)
                                                           : with_method<double>(job, call);
}

Index least_bytes(const ImageJob& job, const RunOptions& options) {
  return with_pipeline(job, options, [&](auto pipeline) { return decltype(pipeline)::least_bytes(job, options); });
}

ImageResult run_job(const ImageJob& job, const RunOptions& options) {
  const auto run = [&](auto pipeline) { return decltype(pipeline)::run(job, options); };
  std::optional<ImageResult> result = with_pipeline(job, options, run);
  if (!result) result = with_method<double>(job, run);
  return std::move(*result);
}

}  // namespace
}  // namespace detail

ImagePlan plan_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings,
                     const RunOptions& options) {
  ImagePlan plan;
  options.ranks.collectively([&] {
    const detail::ImageJob job(windows, settings, options.ranks);
    const Index least = options.ranks.maximum(detail::least_bytes(job, options));
    plan = {job.settings.size, job.settings.pixel_rad, job.planes.count(), least, job.notes};
  });
  return plan;
}

ImageResult make_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings,
                       const RunOptions& options) {
  const detail::Region region("fringekit::make_image");
  ImageResult result;
  options.ranks.collectively([&] { result = detail::run_job({windows, settings, options.ranks}, options); });
  return result;
}

}  // namespace fringekit
