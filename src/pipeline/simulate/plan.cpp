#include "pipeline/simulate/plan.hpp"

#include "core/message.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/correlate/correlator.hpp"
#include "fringekit/random/xorwow.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/placed_sky.hpp"
#include "pipeline/threads.hpp"
#include "predict/channel_sums.hpp"

namespace fringekit::detail {
namespace {

constexpr bool on_host = is_host<Kokkos::DefaultExecutionSpace>;
constexpr Index mebibyte = Index{1} << 20;

/// Larger blocks compute no faster, and the first and last have nothing to overlap with.
constexpr Index preferred_block_bytes = 32 * mebibyte;

/// A file takes part of a row more slowly than a whole one, so the band is split only past this.
constexpr Index largest_block_bytes = 256 * mebibyte;

/// Progress is reported, and a run can be stopped, between blocks. This many terms take a core a few seconds.
constexpr Index preferred_block_terms = Index{1} << 30;

/// A run that is stopped loses or waits for a block, so past this many terms one time's band is split too.
constexpr Index largest_block_terms = Index{1} << (on_host ? 32 : 42);

/// What is staged on the host for the device is held twice.
constexpr Index both_sides = 2;

/// The host takes in one block while it writes another.
constexpr Index block_copies = computes_while_copying ? 4 : 3;

/// For the allocator's headers and whole pages, and for objects too small to count.
constexpr Index allocation_overhead = mebibyte / 4;

/// Whether both feeds have one pattern, and neither leaks into the other.
bool is_scalar(const Beam& beam) {
  if (const auto* cube = std::get_if<TabulatedBeam>(&beam)) return cube->correlations == 1;
  return !has_dipoles(beam) && !std::holds_alternative<FieldBeam>(beam) &&
         !std::holds_alternative<CosineTaperBeam>(beam);
}

/// Whether all antennas answer a source alike, but for a rotation of their feeds that does not depend on it.
bool is_shared(const Simulation& simulation) {
  const Beam& beam = beam_at(simulation, 0);
  if (beam_count(simulation) > 1 || simulation.pointing_errors || std::holds_alternative<TabulatedBeam>(beam) ||
      std::holds_alternative<CosineTaperBeam>(beam)) {
    return false;
  }
  if (has_several_horizons(simulation)) return false;
  if (simulation.shared_horizon || std::holds_alternative<FieldBeam>(beam)) return true;
  return simulation.observation.conventions == Conventions::standard && !ends_at_horizon(beam);
}

void size_shared_beam(const Scene& scene, bool single, Method& method) {
  // Enough threads for several waves on a GPU.
  constexpr Index wanted_threads = on_host ? 1 : 200'000;
  // Rounding grows with the length of a sum.
  constexpr Index longest_part = 1024;
  method.beam_antennas = 1;
  method.group = single ? channel_group<float> : channel_group<double>;
  method.window = on_host ? array_factor_group : 8 * method.group;
  const Index groups = ceil_div(std::min(scene.observation().channels, method.window), method.group);
  const Index wanted = wanted_threads / (rows_per_time(scene.simulation()) * groups);
  method.parts = std::clamp<Index>(std::min(wanted, scene.sources() / 64), 1, 48);
  method.chunk = std::min<Index>(method.parts * longest_part, 16384);
}

void size_jones_terms(const Scene& scene, bool single, Method& method) {
  Index terms = method.elements + (method.array_factors ? 1 : 0);
  for (const Beam& beam : scene.simulation().beams) {
    if (const auto* cube = std::get_if<TabulatedBeam>(&beam))
      terms = std::max(terms, method.elements + cube->correlations);
  }
  // With the correlator's own scratch, which is larger in double, 64 antennas then fit in 32 MiB.
  const Index bytes_per_antenna = (scene.antennas() >= 256 && !on_host ? 512 : single ? 256 : 128) << 10;
  method.beam_antennas = scene.antennas();
  method.group = method.array_factors ? array_factor_group : 1;
  method.window = array_factor_group;
  method.chunk = on_host && method.array_factors ? 1024 : 8192;
  while (method.chunk * terms * (single ? 8 : 16) > bytes_per_antenna) method.chunk /= 2;
}

/// What a run holds, host and device together.
struct Costs {
  Index kept = 0;    ///< The sky and the beams.
  Index upload = 0;  ///< Freed before the rest is allocated.
  Index fixed = 0;
  Index per_time = 0;
  Index per_channel = 0;
  Index per_slice = 0;  ///< A slice is one time and one channel.
  Index per_window_channel = 0;
  Index per_span_channel = 0;
  Index slice_bytes = 0;  ///< Of its visibilities.

  Index peak(const BlockPlan& plan) const {
    return kept +
           std::max(upload, fixed + plan.times * (per_time + plan.channels * per_slice) + plan.channels * per_channel +
                                plan.window_channels() * per_window_channel + plan.window_span() * per_span_channel);
  }
};

template <class Real>
Costs costs_of(const Scene& scene, const Method& method, bool has_flags) {
  constexpr Index real = sizeof(Real);
  constexpr Index complex = 2 * real;
  constexpr Index coordinate = sizeof(double);
  constexpr Index index = sizeof(std::int32_t);
  const Simulation& simulation = scene.simulation();
  const Index antennas = scene.antennas();
  const Index sources = scene.sources();
  const Index rows = rows_per_time(simulation);
  const Index catalogue = sources * (Index{sizeof(CatalogueSource)} + method.spectral_terms * coordinate);
  const BeamBytes beams = AntennaBeams<Real>::bytes(scene, method);

  Costs costs;
  costs.kept = beams.kept + catalogue + sources * (3 * coordinate + index);
  costs.upload = std::max(beams.upload, catalogue);
  costs.fixed = allocation_overhead + both_sides * rows * 2 * index + antennas * Index{sizeof(Axes)} +
                4 * scene.observation().channels * coordinate +
                method.chunk * (Index{sizeof(PlacedSource)} + 8 * coordinate);
  // A moment's risen sources are held a third time, in the moment itself.
  costs.per_time =
      Index{sizeof(Moment)} + antennas * coordinate +
      both_sides * antennas * (Index{sizeof(PlacedAntenna)} + 7 * coordinate) +
      sources * ((both_sides + 1) * index + (method.apparent_directions ? both_sides * 3 * coordinate : 0)) +
      rows * (2 * Index{sizeof(VisibilityRow)} + (simulation.noise ? Index{sizeof(RandomState)} : 0));
  costs.per_channel = both_sides * (method.tabulated_sources * 4 * real + antennas * coordinate) + 4 * coordinate;
  costs.slice_bytes = rows * correlation_count(scene.observation()) * complex;
  costs.per_slice = block_copies * costs.slice_bytes + both_sides * antennas * 2 * (complex + coordinate);
  if (has_flags) costs.per_slice += 2 * costs.slice_bytes / complex;
  costs.per_window_channel = method.beam_antennas * (coordinate + (method.array_factors ? method.chunk * complex : 0));
  if (method.kind == SumKind::shared_beam) {
    costs.per_window_channel += method.parts * rows * method.elements * complex;
    costs.per_span_channel = method.chunk * method.elements * real;
  } else {
    const JonesKind kind = method.kind == SumKind::matrix_terms ? JonesKind::matrix : JonesKind::scalar;
    costs.fixed += Correlator<Real>::scratch_bytes(kind, antennas) +
                   method.chunk * (antennas * method.elements * complex + 4 * real);
    costs.per_window_channel += (baseline_count(antennas) + antennas) * method.elements * complex;
  }
  return costs;
}

/// The size that cuts `count` into as few pieces as `most` does, but evenly.
Index evened(Index count, Index most) { return ceil_div(count, ceil_div(count, std::max<Index>(most, 1))); }

/// A band of at most `widest` channels, narrowed until `members` ranks that take a time and a band each in a round are
/// seldom idle. It is of whole groups if it can be, since a group that two blocks share is computed twice.
Index band_for_all(Index channels, Index widest, Index group, Index times, Index members) {
  const Index grain = widest >= group ? group : 1;
  const auto at_most = [&](Index most) {
    return most >= channels ? channels : grain * evened(ceil_div(channels, grain), most / grain);
  };
  const auto cost = [&](Index band) { return ceil_div(times * ceil_div(channels, band), members) * band; };
  Index best = at_most(widest);
  for (Index band = best; members > 1 && band > group && 10 * times * channels < 9 * members * cost(best);) {
    band = at_most(band - 1);
    if (20 * cost(band) < 19 * cost(best)) best = band;
  }
  return best;
}

/// Seconds for one of each piece of work, in single precision and with smearing.
struct Rates {
  double matrix_term;
  double scalar_term;
  double shared_term;
  double element;
  double jones_term;
  double launch;
  double start;
};

/// Measured on an H100, and on one core of a Xeon.
constexpr Rates rates =
    on_host ? Rates{9e-9, 3e-9, 2.4e-9, 9e-10, 8e-8, 2e-5, 0} : Rates{2.4e-12, 1e-12, 1e-12, 3e-13, 4e-11, 3e-5, 0.5};
constexpr double written_bytes_per_s = 1.5e9;

}  // namespace

Method choose_method(const Scene& scene, FloatWidth precision) {
  const Simulation& simulation = scene.simulation();
  const Observation& observation = scene.observation();
  const auto& beams = simulation.beams;
  Method method;
  bool polarised = false;
  for (Index index = 0; index < scene.sources(); ++index) {
    const Source& source = scene.source(index);
    polarised = polarised || is_polarised(source);
    if (has_plain_spectrum(source)) {
      method.spectral_terms = std::max<Index>(method.spectral_terms, std::ssize(source.spectral_terms));
    } else {
      ++method.tabulated_sources;
    }
  }

  const bool standard = observation.conventions == Conventions::standard;
  const bool scalar_mode = observation.polarisation == Polarisation::scalar;
  const bool feeds_commute = standard && std::all_of(beams.begin(), beams.end(), is_scalar);
  const bool has_horizons = std::any_of(beams.begin(), beams.end(), ends_at_horizon);
  method.apparent_directions = standard && (observation.drift || has_horizons);
  method.array_factors = std::any_of(beams.begin(), beams.end(),
                                     [](const Beam& beam) { return std::holds_alternative<ApertureArray>(beam); });
  method.elements = scalar_mode || (feeds_commute && !polarised) ? 1 : 4;
  method.kind = method.elements == 1 ? SumKind::scalar_terms : SumKind::matrix_terms;

  // Stepping pays from half a group of channels, except where a large array's sum is a plain matrix product.
  const bool smeared = smearing_width_hz(observation) > 0 || smearing_time_s(observation) > 0;
  if (is_shared(simulation) && observation.channels >= 8 && (smeared || scene.antennas() <= 128)) {
    method.kind = SumKind::shared_beam;
  }
  method.feeds_after_sum = feeds_commute && !scalar_mode && method.kind != SumKind::matrix_terms;
  const bool single = precision == FloatWidth::single_precision;
  method.kind == SumKind::shared_beam ? size_shared_beam(scene, single, method)
                                      : size_jones_terms(scene, single, method);
  method.chunk = std::clamp<Index>(scene.sources(), 1, method.chunk);
  return method;
}

BlockPlan plan_blocks(const Scene& scene, const SkySurvey& survey, std::int64_t parts, const RunOptions& options) {
  const Method method = choose_method(scene, options.precision);
  const Costs costs = options.precision == FloatWidth::single_precision
                          ? costs_of<float>(scene, method, survey.has_flags)
                          : costs_of<double>(scene, method, survey.has_flags);
  const Index least = costs.peak({method, 1, 1});
  if (options.max_memory_bytes < least) {
    throw InputError(message("the memory limit is ", options.max_memory_bytes,
                             " bytes, but one time and one channel need ", least, "; allow at least ",
                             ceil_div(least, mebibyte), "MiB"));
  }
  const auto most_that_fit = [&](Index most, const auto& plan_of) {
    Index fits = 1;
    for (Index too_many = most + 1; too_many - fits > 1;) {
      const Index middle = (fits + too_many) / 2;
      (costs.peak(plan_of(middle)) <= options.max_memory_bytes ? fits : too_many) = middle;
    }
    return fits;
  };

  const Observation& observation = scene.observation();
  const Index terms = std::max<Index>(scene.sources(), 1) * rows_per_time(scene.simulation());
  const Index widest = std::min({observation.channels, largest_block_bytes / costs.slice_bytes,
                                 std::max(largest_block_terms / terms, method.group)});
  const Index times = ceil_div(observation.times, parts);
  const Index members = ceil_div(options.ranks.count(), parts);
  BlockPlan plan{method, 1, most_that_fit(widest, [&](Index channels) { return BlockPlan{method, 1, channels}; })};
  plan.channels = band_for_all(observation.channels, plan.channels, method.group, times, members);
  if (plan.channels == observation.channels) {
    const Index preferred =
        std::min({observation.times, preferred_block_terms / terms / plan.channels,
                  block_copies * preferred_block_bytes / (costs.per_time + plan.channels * costs.per_slice)});
    plan.times = evened(ceil_div(times, members), most_that_fit(preferred, [&](Index spell) {
                          return BlockPlan{method, spell, plan.channels};
                        }));
  }
  plan.memory_bytes = costs.peak(plan);
  return plan;
}

double estimate_seconds(const Scene& scene, const BlockPlan& plan, FloatWidth precision, double risen) {
  const Simulation& simulation = scene.simulation();
  const Observation& observation = scene.observation();
  const Method& method = plan.method;
  const auto rows = static_cast<double>(rows_per_time(simulation));
  const auto channels = static_cast<double>(observation.channels);
  const double width = precision == FloatWidth::single_precision ? 1 : 2;

  // A group of channels costs the same however few of them are wanted.
  const auto computed = [&](Index group) {
    return static_cast<double>(ceil_div(observation.channels, std::min(plan.channels, group)) * group);
  };
  const StationWork stations = station_work(scene, method);
  double per_source_s = width * rates.element * stations.stepped * computed(array_factor_group) +
                        rates.jones_term * channels * (static_cast<double>(method.beam_antennas) + stations.direct);
  if (method.kind == SumKind::shared_beam) {
    per_source_s += width * rates.shared_term * (method.elements == 1 ? 0.7 : 1) * rows * computed(method.group);
  } else {
    const bool smeared = smearing_width_hz(observation) > 0 || smearing_time_s(observation) > 0;
    per_source_s +=
        width * (method.elements == 1 ? rates.scalar_term : rates.matrix_term) * (smeared ? 1 : 0.4) * rows * channels +
        rates.launch * channels / static_cast<double>(method.chunk);
  }
  const double computing_s = risen * per_source_s / (on_host ? host_threads() : 1);
  const double written_bytes = static_cast<double>(observation.times) * rows * channels *
                               static_cast<double>(correlation_count(observation)) * 8 * width;
  return rates.start + std::max(computing_s, written_bytes / written_bytes_per_s);
}

}  // namespace fringekit::detail
