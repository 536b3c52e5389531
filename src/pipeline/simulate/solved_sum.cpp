#include "pipeline/simulate/solved_sum.hpp"

#include <algorithm>

namespace fringekit::detail {
namespace {

const Solutions& solutions_of(const Scene& scene) { return *scene.simulation().solutions; }

/// A sky with several directions is not drawn, so the scene then has all its sources.
SkyDirections scene_directions(const Scene& scene) {
  return directions_of(solutions_of(scene), scene.sources(),
                       [&](Index source) -> const Source& { return scene.source(source); });
}

SolutionBlock block_of(const Scene& scene, const BlockPlan& plan) {
  return {plan.times * rows_per_time(scene.simulation()), plan.times * scene.antennas(), plan.channels,
          correlation_count(scene.observation())};
}

}  // namespace

bool check_scene_solutions(const Scene& scene) {
  const Solutions& solutions = solutions_of(scene);
  const Observation& observation = scene.observation();
  check_solutions(solutions);
  SolutionNeeds needs{{}, {}, channel_frequencies_hz(observation), observation.polarisation == Polarisation::circular};
  for (Index time = 0; time < observation.times; ++time) needs.times.push_back(scene.oriented(time).time);
  for (const Antenna& antenna : scene.simulation().telescope.antennas) needs.antennas.push_back(antenna.name);
  require_solutions_for(solutions, needs);
  scene_directions(scene);
  // With another choice than to refuse, antennas may be missing.
  return solutions.flagged != FlaggedGains::refuse || has_flagged_values(solutions);
}

void flag_unsolved_samples(const Scene& scene, const BlockRange& range, std::vector<std::uint8_t>& flagged) {
  const SolutionGrid grid(solutions_of(scene), scene.simulation().telescope.antennas,
                          channel_frequencies_hz(scene.observation()));
  const SkyDirections directions = scene_directions(scene);
  const Index correlations = correlation_count(scene.observation());
  auto sample = flagged.begin();
  for (Index time = range.first_row / rows_per_time(scene.simulation()); sample != flagged.end(); ++time) {
    const std::vector<std::uint8_t> unsolved = grid.flagged(
        directions.entries, grid.time_offsets(scene.oriented(time).time), range.first_channel, range.channels);
    scene.each_pair([&](Index p, Index q) {
      for (Index k = 0; k < range.channels; ++k, sample += correlations) {
        if (unsolved[p * range.channels + k] + unsolved[q * range.channels + k] > 0)
          std::fill_n(sample, correlations, 1);
      }
    });
  }
}

Index solved_sum_bytes(const Scene& scene, const BlockPlan& plan, FloatWidth precision) {
  const Solutions& solutions = solutions_of(scene);
  Index directions = 1;
  for (const SolutionTable& table : solutions.tables) directions = std::max(directions, axis_size(table.directions));
  const auto block_bytes = precision == FloatWidth::single_precision ? SolutionGains<float>::block_bytes
                                                                     : SolutionGains<double>::block_bytes;
  const MemoryUse gains =
      SolutionGains<float>::fixed_bytes(solutions, directions, scene.antennas(), scene.observation().channels) +
      block_bytes(solutions, block_of(scene, plan));
  if (directions == 1) return gains.total();
  // Each source has its direction, and each moment is copied with its sources sorted by that.
  const Index sources = scene.sources() * Index{sizeof(std::int32_t)};
  return gains.total() + sources +
         plan.times * (Index{sizeof(Moment)} + 6 * scene.antennas() * Index{sizeof(double)} + 3 * sources);
}

template <class Real>
SolvedSum<Real>::SolvedSum(const RunExec& exec, const Scene& scene, const BlockPlan& plan)
    : directions_(scene_directions(scene)),
      gains_(exec, solutions_of(scene), directions_.entries, scene.simulation().telescope.antennas,
             channel_frequencies_hz(scene.observation()), block_of(scene, plan)) {}

template <class Real>
void SolvedSum<Real>::add(SkySum<Real>& sum, std::span<const Moment> moments,
                          std::vector<MomentRows<Real>> rows_of_moments, std::span<const VisibilityRow> rows,
                          const IndexRun& channels, Complex<Real>* block) {
  gains_.load(rows, channels);
  for (MomentRows<Real>& own : rows_of_moments) own.vis = gains_.model() + (own.vis - block);
  const auto add_direction = [&](Index direction, std::span<const Moment> its_moments) {
    gains_.clear_model();
    sum.add(its_moments, rows_of_moments);
    gains_.add_to(block, direction);
  };
  if (directions_.of_source.empty()) return add_direction(0, moments);

  const std::size_t count = moments.size();
  std::vector<std::vector<std::int32_t>> risen(directions_.entries.size() * count);
  for (std::size_t k = 0; k < count; ++k) {
    for (const std::int32_t source : moments[k].risen)
      risen[directions_.of_source[source] * count + k].push_back(source);
  }
  moments_.assign(moments.begin(), moments.end());
  for (Index direction = 0; direction < std::ssize(directions_.entries); ++direction) {
    for (std::size_t k = 0; k < count; ++k) moments_[k].risen = std::move(risen[direction * count + k]);
    sum.load(moments_, channels);
    add_direction(direction, moments_);
  }
}

template class SolvedSum<float>;
template class SolvedSum<double>;

}  // namespace fringekit::detail
