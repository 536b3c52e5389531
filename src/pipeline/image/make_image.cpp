#include <algorithm>
#include <string>
#include <utility>

#include "core/backends.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/imaging/w_transform.hpp"
#include "fringekit/pipeline/image.hpp"
#include "pipeline/image/stokes_i.hpp"
#include "pipeline/image/survey.hpp"

namespace fringekit {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

constexpr Index mebibyte = Index{1} << 20;
constexpr Index least_block_samples = Index{1} << 10;
constexpr Index most_block_samples = Index{1} << 19;

/// The share of the progress bar that is left for the transform.
constexpr double transform_share = 0.05;

/// The working memory of one image.
template <class Real>
struct MemoryPlan {
  const VisibilityHeader& header;
  SquareField field;
  Index kernel_bytes = 0;

  /// Whole rows, or a part of one row.
  BlockRange block(Index samples) const {
    const Index channels = std::min(samples, static_cast<Index>(header.frequency_hz.size()));
    return {0, std::min(samples / channels, header.rows), 0, channels};
  }

  /// The peak over three stages, each of which frees what the next does not need.
  Index bytes(Index block_samples) const {
    const BlockRange range = block(block_samples);
    const Index samples = range.rows * range.channels;
    const Index copies = detail::is_host<Exec> ? 1 : 2;
    const auto stored = static_cast<Index>(header.correlations.size() * (sizeof(Complex<Real>) + sizeof(float) + 1));
    // Doubled, for the source's own buffers.
    const Index reading = 2 * (samples * stored + range.rows * Index{sizeof(VisibilityRow)});
    const Index gridding = reading + copies * samples * Index{3 * sizeof(double) + 3 * sizeof(Real)} +
                           WGridder<Real>::scratch_bytes({w_grid_size(field), field.pixel_rad}, {samples});
    const Index image = field.size * field.size * Index{sizeof(Real)};
    const Index result = field.size * field.size * Index{sizeof(double)};
    return std::max(WTransform<Real>::bytes(field) + kernel_bytes + std::max(gridding, image), copies * image + result);
  }

  /// The largest block that fits.
  BlockRange fit(Index limit) const {
    const Index least = bytes(least_block_samples);
    if (least > limit) {
      const auto in_mebibytes = [](Index bytes) { return std::to_string(ceil_div(bytes, mebibyte)) + " MiB"; };
      const std::string side = std::to_string(field.size);
      throw InputError(
          "an image of " + side + " x " + side + " pixels needs " +
          (kernel_bytes > 0
               ? in_mebibytes(least) + " of memory (" + in_mebibytes(kernel_bytes) + " for its W-projection kernels)"
               : "at least " + in_mebibytes(least) + " of memory") +
          ", but the limit is " +
          (limit >= mebibyte ? std::to_string(limit / mebibyte) + " MiB" : std::to_string(limit) + " bytes") +
          "; raise the limit, or image a smaller field");
    }
    Index samples = most_block_samples;
    while (bytes(samples) > limit) samples /= 2;
    return block(samples);
  }
};

/// The finest sampling whose table stays small. It ignores the memory limit, which must not change the image.
WKernelOptions kernel_options(const SquareField& field, double max_w) {
  // Each finer step gains less, and so is allowed less.
  for (const auto& [oversample, most_mebibytes] : {std::pair{32, 8}, std::pair{16, 32}, std::pair{8, 128}}) {
    if (WKernels<float>::bytes(field, max_w, {oversample}) <= most_mebibytes * mebibyte) return {oversample};
  }
  return {4};
}

struct Gridded {
  GridTotals totals;
  detail::SampleCounts counts;
};

template <class Real>
Gridded grid_blocks(const Exec& exec, VisibilitySource& source, const detail::StokesRecipe& recipe,
                    const BlockRange& block_shape, bool equal_weights, const WKernels<Real>& kernels,
                    const WTransform<Real>& transform, const RunOptions& options) {
  const VisibilityHeader& header = source.header();
  const auto channels = static_cast<Index>(header.frequency_hz.size());
  const Index capacity = block_shape.rows * block_shape.channels;
  WGridder<Real> gridder(exec, kernels, transform.shape(), {capacity});
  const auto uvw = detail::allocate<double**>(exec, "fringekit::make_image::uvw", capacity, 3);
  const auto vis = detail::allocate<Complex<Real>*>(exec, "fringekit::make_image::vis", capacity);
  const auto weight = detail::allocate<Real*>(exec, "fringekit::make_image::weight", capacity);
  const auto host_uvw = Kokkos::create_mirror_view(uvw);
  const auto host_vis = Kokkos::create_mirror_view(vis);
  const auto host_weight = Kokkos::create_mirror_view(weight);
  const detail::SampleArrays<Real> staged{host_uvw.data(), reinterpret_cast<std::complex<Real>*>(host_vis.data()),
                                          host_weight.data()};

  Gridded gridded;
  VisibilityBlock<Real> block;
  for (Index row = 0; row < header.rows; row += block_shape.rows) {
    const Index rows = std::min(block_shape.rows, header.rows - row);
    for (Index channel = 0; channel < channels; channel += block_shape.channels) {
      // A device grids the last block while this one is read.
      source.read({row, rows, channel, std::min(block_shape.channels, channels - channel)}, block);
      exec.fence();
      const Index count = detail::gather_stokes_i(header, recipe, block, equal_weights, staged, gridded.counts);
      if (count == 0) continue;
      Kokkos::deep_copy(exec, uvw, host_uvw);
      Kokkos::deep_copy(exec, vis, host_vis);
      Kokkos::deep_copy(exec, weight, host_weight);
      gridder.add(Coordinates<>(uvw.data(), count, 3), ScalarVisibilities<Real>(vis.data(), count),
                  Array<Real*>(weight.data(), count), transform.grid());
    }
    if (options.progress && !equal_weights) {
      options.progress((1 - transform_share) * static_cast<double>(row + rows) / static_cast<double>(header.rows));
    }
  }
  gridded.totals = gridder.take_totals();
  return gridded;
}

void require_something_gridded(const Gridded& gridded) {
  const detail::SampleCounts& counts = gridded.counts;
  if (counts.taken == 0) {
    throw InputError(counts.not_finite > 0 ? "nothing to image: no unflagged cross-correlation is finite"
                                           : "nothing to image: every sample is flagged or an auto-correlation");
  }
  if (gridded.totals.skipped == counts.taken) {
    throw InputError("nothing to image: all " + std::to_string(counts.taken) +
                     " samples fall off the uv grid; use smaller pixels");
  }
}

SkyImage describe_image(const VisibilityHeader& header, const Direction& centre, const SquareField& field,
                        const detail::Survey& survey) {
  SkyImage image;
  image.width = image.height = field.size;
  image.pixel_rad = field.pixel_rad;
  image.centre = centre;
  image.frequency_hz = (survey.band_start_hz + survey.band_end_hz) / 2;
  image.bandwidth_hz = survey.band_end_hz - survey.band_start_hz;
  image.start = survey.start;
  image.telescope = header.telescope.name;
  image.telescope_itrf_m = header.telescope.centre_itrf_m;
  return image;
}

template <class Real>
ImageResult image_in_precision(VisibilitySource& source, const Direction& centre, const SquareField& field,
                               const RunOptions& options) {
  const VisibilityHeader& header = source.header();
  const detail::StokesRecipe recipe = detail::stokes_i_recipe(header.correlations);
  MemoryPlan<Real> memory{header, field};
  const detail::Survey survey =
      detail::survey_visibilities(source, field.pixel_rad, memory.fit(options.max_memory_bytes).rows);
  const WKernelOptions sampling = kernel_options(field, survey.max_w);
  memory.kernel_bytes = WKernels<Real>::bytes(field, survey.max_w, sampling);
  const BlockRange block = memory.fit(options.max_memory_bytes);
  if (recipe.one_hand) {
    detail::warn("the visibilities hold one parallel hand, so " + recipe.description + " is imaged as Stokes I");
  }

  const Exec exec;
  ImageResult result{describe_image(header, centre, field, survey)};
  Array<Real**> pixels;
  {
    const WKernels<Real> kernels(exec, field, survey.max_w, sampling);
    WTransform<Real> transform(exec, field);
    Gridded gridded = grid_blocks(exec, source, recipe, block, false, kernels, transform, options);
    if (gridded.counts.taken == 0 && gridded.counts.unweighted > 0) {
      detail::warn("no sample has a positive weight, so all are weighted equally");
      gridded = grid_blocks(exec, source, recipe, block, true, kernels, transform, options);
    }
    require_something_gridded(gridded);
    if (gridded.counts.not_finite > 0) {
      detail::warn(std::to_string(gridded.counts.not_finite) +
                   " unflagged samples were left out because their value, weight or uvw is not finite");
    }
    pixels = detail::allocate<Real**>(exec, "fringekit::make_image::pixels", field.size, field.size);
    transform.to_image(kernels, gridded.totals.norm, pixels);
    exec.fence();

    result.samples_off_grid = gridded.totals.skipped;
    result.samples_used = gridded.counts.taken - gridded.totals.skipped;
    result.image.history = {"Dirty image of " + recipe.description + " with natural weights",
                            "W-projection with " + std::to_string(kernels.support().size()) + " planes, oversampled " +
                                std::to_string(kernels.oversample()) + " times",
                            std::to_string(result.samples_used) + " samples used, " +
                                std::to_string(result.samples_off_grid) + " off the grid"};
  }
  const auto host_pixels = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, pixels);
  result.image.pixels.assign(host_pixels.data(), host_pixels.data() + host_pixels.size());
  result.image.precision = options.precision;
  if (options.progress) options.progress(1);
  return result;
}

}  // namespace

ImageResult make_image(VisibilitySource& source, const ImageSettings& settings, const RunOptions& options) {
  const detail::Region region("fringekit::make_image");
  const VisibilityHeader& header = source.header();
  if (!header.phase_centre) {
    throw InputError(
        "the visibilities are a drift scan, with no phase centre; phase them to a fixed one to image them");
  }
  if (header.rows <= 0 || header.frequency_hz.empty()) throw InputError("nothing to image: there are no visibilities");
  const SquareField field{settings.size, settings.pixel_rad};
  return options.precision == FloatWidth::single_precision
             ? image_in_precision<float>(source, *header.phase_centre, field, options)
             : image_in_precision<double>(source, *header.phase_centre, field, options);
}

}  // namespace fringekit
