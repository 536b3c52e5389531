#include "operators/scene/method.hpp"

#include "fringekit/core/launch.hpp"
#include "fringekit/correlate/correlator.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/mounted_beams.hpp"
#include "predict/channel_sums.hpp"

namespace fringekit::detail {
namespace {

constexpr bool on_host = is_host<RunExec>;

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
  method.partial_sums = std::clamp<Index>(std::min(wanted, scene.sources() / 64), 1, 48);
  method.chunk = std::min<Index>(method.partial_sums * longest_part, 16384);
}

void size_jones_terms(const Scene& scene, bool single, Method& method) {
  Index terms = method.widest_term() + (method.array_factors ? 1 : 0);
  for (const Beam& beam : scene.simulation().beams) {
    if (const auto* cube = std::get_if<TabulatedBeam>(&beam))
      terms = std::max(terms, method.widest_term() + cube->correlations);
  }
  // With the correlator's own scratch, which is larger in double, 64 antennas then fit in 32 MiB.
  const Index bytes_per_antenna = (scene.antennas() >= 256 && !on_host ? 512 : single ? 256 : 128) << 10;
  method.beam_antennas = scene.antennas();
  method.group = method.array_factors ? array_factor_group : 1;
  method.window = array_factor_group;
  method.chunk = on_host && method.array_factors ? 1024 : 8192;
  while (method.chunk * terms * (single ? 8 : 16) > bytes_per_antenna) method.chunk /= 2;
}

}  // namespace

Method choose_method(const Scene& scene, FloatWidth precision, const RowGeometryKinds& rows) {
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
  const bool feeds_commute = standard && std::all_of(beams.begin(), beams.end(), is_scalar_beam);
  const bool has_horizons = std::any_of(beams.begin(), beams.end(), ends_at_horizon);
  method.apparent_directions = standard && (observation.drift || has_horizons);
  method.array_factors = std::any_of(beams.begin(), beams.end(),
                                     [](const Beam& beam) { return std::holds_alternative<ApertureArray>(beam); });
  method.elements = scalar_mode || (feeds_commute && !polarised) ? 1 : 4;
  method.kind = method.elements == 1 ? SumKind::scalar_terms : SumKind::matrix_terms;

  // Stepping pays from half a group of channels, except where a large array's sum is a plain matrix product.
  const bool smeared = smearing_width_hz(observation) > 0 || smearing_time_s(observation) > 0;
  const bool is_product = !smeared && scene.antennas() > 128 && !rows.irregular;
  if (is_shared(simulation) && observation.channels >= 8 && !is_product && !rows.off_centre) {
    method.kind = SumKind::shared_beam;
  }
  method.correlates = rows.from_antennas && !rows.off_centre;
  method.sums_each_row = rows.irregular || !method.correlates;
  method.feeds_after_sum = feeds_commute && !scalar_mode && method.kind != SumKind::matrix_terms;
  const bool single = precision == FloatWidth::single_precision;
  method.kind == SumKind::shared_beam ? size_shared_beam(scene, single, method)
                                      : size_jones_terms(scene, single, method);
  // A CPU reads all the terms again for each row, so they must stay in its cache.
  if (on_host && method.kind != SumKind::shared_beam && !method.correlates) method.chunk = 256;
  method.chunk = std::clamp<Index>(scene.sources(), 1, method.chunk);
  return method;
}

Index sums_in_channel(const Scene& scene, const Method& method) {
  const Index rows = rows_per_time(scene.simulation());
  if (method.kind == SumKind::shared_beam) return method.partial_sums * rows * method.elements;
  return std::max(method.correlates ? (baseline_count(scene.antennas()) + scene.antennas()) * method.elements : 0,
                  method.sums_each_row ? 4 * rows : 0);
}

SumBytes::SumBytes(const Scene& scene, const Method& method, FloatWidth precision) {
  // What is staged on the host for the device is held twice.
  constexpr Index both_sides = 2;
  // For the allocator's headers and whole pages, and for objects too small to count.
  constexpr Index allocation_overhead = Index{1} << 18;
  constexpr Index coordinate = sizeof(double), index = sizeof(std::int32_t);
  const bool single = precision == FloatWidth::single_precision;
  const Index real = single ? sizeof(float) : sizeof(double), complex = 2 * real;
  const Index antennas = scene.antennas(), sources = scene.sources();
  const Index catalogue = sources * (Index{sizeof(CatalogueSource)} + method.spectral_terms * coordinate);
  const BeamBytes beams =
      single ? AntennaBeams<float>::bytes(scene, method) : AntennaBeams<double>::bytes(scene, method);

  kept = beams.kept + catalogue + sources * (3 * coordinate + index);
  upload = std::max(beams.upload, catalogue);
  fixed = allocation_overhead + antennas * Index{sizeof(Axes)} + 4 * scene.observation().channels * coordinate +
          method.chunk * (Index{sizeof(PlacedSource)} + 8 * coordinate);
  // A moment's risen sources are held a third time, in the moment itself.
  per_time = Index{sizeof(Moment)} + 6 * antennas * coordinate +
             both_sides * antennas * (Index{sizeof(PlacedAntenna)} + 7 * coordinate) +
             sources * ((both_sides + 1) * index + (method.apparent_directions ? both_sides * 3 * coordinate : 0));
  per_channel = both_sides * method.tabulated_sources * 4 * real + 4 * coordinate;
  per_slice = both_sides * antennas * 2 * (complex + coordinate);
  per_window_channel = method.beam_antennas * (coordinate + (method.array_factors ? method.chunk * complex : 0)) +
                       sums_in_channel(scene, method) * complex;
  if (method.kind == SumKind::shared_beam) {
    per_span_channel = method.chunk * method.elements * real;
    return;
  }
  fixed += method.chunk * (antennas * method.widest_term() * complex + 4 * real);
  if (!method.correlates) return;
  const JonesKind kind = method.kind == SumKind::matrix_terms ? JonesKind::matrix : JonesKind::scalar;
  const CorrelatorOptions options{.most_sources = method.chunk};
  fixed += single ? Correlator<float>::scratch_bytes(kind, antennas, options)
                  : Correlator<double>::scratch_bytes(kind, antennas, options);
}

}  // namespace fringekit::detail
