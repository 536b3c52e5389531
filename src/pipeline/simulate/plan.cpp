#include "pipeline/simulate/plan.hpp"

#include <algorithm>

#include "fringekit/core/launch.hpp"
#include "fringekit/predict/antennas.hpp"
#include "fringekit/random/xorwow.hpp"
#include "pipeline/simulate/message.hpp"
#include "pipeline/simulate/scene.hpp"

namespace fringekit::detail {
namespace {

constexpr Index mebibyte = Index{1} << 20;

/// Larger blocks compute no faster, and the first and last have nothing to overlap with.
constexpr Index preferred_block_bytes = 32 * mebibyte;

/// A file takes part of a row more slowly than a whole one, so the band is split only past this.
constexpr Index largest_block_bytes = 256 * mebibyte;

/// Progress is reported, and a run can be stopped, between blocks. This many terms take a core a few seconds.
constexpr Index preferred_block_terms = Index{1} << 30;

/// What is staged on the host for the device is held twice.
constexpr Index both_sides = 2;

/// For the allocator's headers and whole pages, and for objects too small to count.
constexpr Index allocation_overhead = mebibyte / 4;

struct Costs {
  Index cube = 0;         ///< The interpolator.
  Index cube_upload = 0;  ///< Freed before anything else is allocated.
  Index sky = 0;
  Index sky_upload = 0;  ///< Freed before the rest is allocated.
  Index fixed = 0;
  Index per_time = 0;
  Index slice = 0;  ///< The visibilities of one time and one channel.

  Index peak(Index times, Index channels) const {
    const Index running = fixed + times * (per_time + both_sides * channels * slice);
    return cube + sky + std::max({cube_upload, sky_upload, running});
  }
};

template <class Real>
Costs costs_of(const Simulation& simulation) {
  constexpr Index real = sizeof(Real);
  constexpr Index coordinate = sizeof(double);
  constexpr Index index = sizeof(std::int32_t);
  const PredictorShape shape = predictor_shape(simulation);
  const Index sources = std::ssize(simulation.sky.sources);
  const Index rows = rows_per_time(simulation);
  const Index per_source = (3 + 3 + 1 + spectral_term_count(simulation.sky)) * coordinate + 4 * real + index;

  Costs costs;
  if (const auto* cube = std::get_if<TabulatedBeam>(&first_beam(simulation))) {
    costs.cube = BeamInterpolator<Real>::scratch_bytes(cube_axes(*cube));
    costs.cube_upload = both_sides * std::ssize(cube->values) * 2 * real;
  }
  costs.sky_upload = sources * per_source;
  costs.sky = sources * (per_source + 3 * coordinate + index);  // On the device, and in the scene.
  costs.fixed = allocation_overhead +
                AntennaPredictor<Real>::scratch_bytes(shape, {simulation.observation.autocorrelations, {}}) +
                both_sides * rows * 2 * index + shape.antennas * Index{sizeof(Axes)} +
                3 * simulation.observation.channels * coordinate;
  // A moment's antennas and risen sources are held a third time, in the moment itself.
  costs.per_time = Index{sizeof(Moment)} + (both_sides + 1) * (shape.antennas * 4 * coordinate + sources * index) +
                   rows * (Index{sizeof(VisibilityRow)} + (simulation.noise ? Index{sizeof(RandomState)} : 0));
  costs.slice = rows * 4 * 2 * real;
  return costs;
}

/// The size that cuts `count` into as few pieces as `most` does, but evenly.
Index evened(Index count, Index most) { return ceil_div(count, ceil_div(count, std::max<Index>(most, 1))); }

}  // namespace

BlockPlan plan_blocks(const Simulation& simulation, const RunOptions& options) {
  const Costs costs =
      options.precision == FloatWidth::single_precision ? costs_of<float>(simulation) : costs_of<double>(simulation);
  const Index least = costs.peak(1, 1);
  if (options.max_memory_bytes < least) {
    throw InputError(message("the memory limit is ", options.max_memory_bytes,
                             " bytes, but one time and one channel need ", least, "; allow at least ",
                             ceil_div(least, mebibyte), "MiB"));
  }

  const Observation& observation = simulation.observation;
  const Index spare = options.max_memory_bytes - costs.cube - costs.sky - costs.fixed;
  const Index channels = evened(observation.channels, std::min((spare - costs.per_time) / (both_sides * costs.slice),
                                                               largest_block_bytes / costs.slice));
  Index times = 1;
  if (channels == observation.channels) {
    const Index per_time = costs.per_time + both_sides * channels * costs.slice;
    const Index sources = std::max<Index>(std::ssize(simulation.sky.sources), 1);
    times = evened(observation.times, std::min(std::min(spare, both_sides * preferred_block_bytes) / per_time,
                                               preferred_block_terms / sources / rows_per_time(simulation) / channels));
  }
  return {times, channels, costs.peak(times, channels)};
}

}  // namespace fringekit::detail
