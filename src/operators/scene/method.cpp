#include "operators/scene/method.hpp"

#include "fringekit/core/launch.hpp"
#include "fringekit/correlate/correlator.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/factored_sums.hpp"
#include "operators/scene/ionosphere_terms.hpp"
#include "operators/scene/mounted_beams.hpp"
#include "operators/scene/shapelet_sum.hpp"
#include "predict/channel_sums.hpp"

namespace fringekit::detail {
namespace {

constexpr bool on_host = is_host<RunExec>;

/// Seconds for one of each piece of work, in single precision and with smearing.
struct Rates {
  double matrix_term;
  double scalar_term;
  double factored_term;
  double shared_term;
  double element;
  double jones_term;
  double launch;
};

/// Measured on an H100, and on one core of a Xeon.
constexpr Rates rates = on_host ? Rates{9e-9, 3e-9, 5e-9, 1.2e-9, 9e-10, 8e-8, 2e-5}
                                : Rates{2.4e-12, 1e-12, 1.2e-12, 1e-12, 3e-13, 4e-11, 3e-5};

/// The most sources that a thread takes in one launch.
constexpr Index longest_part = 1024;

constexpr Index factored_group(bool single) {
  return single ? FactoredTerms<float>::channels : FactoredTerms<double>::channels;
}

/// Of one source's `FactoredTerms` in one channel.
Index factored_bytes(Index antennas, bool single) {
  const Index tile_bytes = single ? sizeof(FactoredTerms<float>) : sizeof(FactoredTerms<double>);
  return FactoredTerms<float>::tiles(antennas) * tile_bytes / factored_group(single);
}

/// Whether the beam is a scalar times a real matrix that does not depend on the frequency.
bool is_factored(const Beam& beam) {
  if (const auto* const station = std::get_if<ApertureArray>(&beam)) {
    return !has_element_groups(beam) && !(has_dipoles(beam) && station->element.length_in_metres);
  }
  return is_scalar_beam(beam) && !std::holds_alternative<TabulatedBeam>(beam);
}

/// Whether its Stokes parameters keep their ratios at all frequencies.
bool has_one_spectrum(const Source& source) {
  if (!is_polarised(source)) return true;
  return has_plain_spectrum(source) && (source.spectrum != SpectrumKind::ordinary || source.stokes_jy[0] != 0);
}

/// With few antennas, or autocorrelations alone, a tile is mostly empty. A CPU gains only a third, which a ragged group
/// of channels can undo, and nothing where its correlator has no smearing to work out.
bool factoring_pays(const Scene& scene, bool smeared, bool single) {
  const Index channels = scene.observation().channels, group = factored_group(single);
  return scene.observation().cross_correlations && scene.antennas() >= 12 &&
         (!on_host || (smeared && 3 * channels >= 2 * ceil_div(channels, group) * group));
}

void size_factored_terms(const Scene& scene, bool single, Method& method) {
  const Index antennas = scene.antennas();
  const bool large = antennas >= 256;
  method.beam_antennas = antennas;
  method.group = method.array_factors ? array_factor_group : factored_group(single);
  method.window = on_host || large ? array_factor_group : 4 * array_factor_group;
  method.chunk = on_host ? longest_part / 4 : longest_part;
  if (on_host) return;
  // A group's terms for 64 antennas then fit in 32 MiB, with all else.
  if (!large && !single) method.chunk /= method.array_factors ? 4 : 2;

  // An H100 runs this many teams at once, and each spends as long on its partial sum as on that many sources.
  constexpr Index resident_teams = 132, team_overhead = 16;
  const Index teams = FactoredTerms<float>::tile_pairs(antennas) *
                      ceil_div(std::min(scene.observation().channels, method.window), factored_group(single));
  const Index sources = std::min(scene.sources(), method.chunk);
  const auto duration = [&](Index parts) {
    return ceil_div(teams * parts, resident_teams) * (ceil_div(sources, parts) + team_overhead);
  };
  for (Index parts = 2; parts <= 16; ++parts) {
    // More parts take more memory, so they must gain something.
    if (20 * duration(parts) < 19 * duration(method.partial_sums)) method.partial_sums = parts;
  }
}

void size_shared_beam(const Scene& scene, bool single, Method& method) {
  // Enough threads for several waves on a GPU.
  constexpr Index wanted_threads = on_host ? 1 : 200'000;
  method.beam_antennas = 1;
  method.group = single ? channel_group<float> : channel_group<double>;
  method.window = on_host ? array_factor_group : 8 * method.group;
  const Index groups = ceil_div(std::min(scene.observation().channels, method.window), method.group);
  const Index wanted = wanted_threads / (rows_per_time(scene.simulation()) * groups);
  method.partial_sums = std::clamp<Index>(std::min(wanted, scene.sources() / 64), 1, 48);
  method.chunk = std::min<Index>(method.partial_sums * longest_part, 16384);
}

void size_jones_terms(const Scene& scene, bool single, Method& method) {
  Index terms = method.widest_term() + method.station_terms();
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

bool looks_alike_to_all(const Simulation& simulation, const Beam& beam) {
  if (simulation.pointing_errors || simulation.ionosphere || !simulation.steering.empty() ||
      std::holds_alternative<TabulatedBeam>(beam) || std::holds_alternative<CosineTaperBeam>(beam) ||
      has_several_horizons(simulation)) {
    return false;
  }
  if (simulation.shared_horizon || std::holds_alternative<FieldBeam>(beam)) return true;
  return simulation.observation.conventions == Conventions::standard && !ends_at_horizon(beam);
}

bool feeds_commute(const Simulation& simulation) {
  if (has_faraday_rotation(simulation)) return false;
  // In a drift scan a dish's feeds meet each source at an angle of its own, but those without a beam do not.
  const auto& beams = simulation.beams;
  const Index without =
      std::ranges::count_if(beams, [](const Beam& beam) { return std::holds_alternative<NoBeam>(beam); });
  if (simulation.observation.drift && without > 0 && without < std::ssize(beams)) return false;
  return simulation.observation.conventions == Conventions::standard && std::ranges::all_of(beams, is_scalar_beam);
}

Method choose_method(const Scene& scene, FloatWidth precision, const RowGeometryKinds& rows) {
  const Simulation& simulation = scene.simulation();
  const Observation& observation = scene.observation();
  const auto& beams = simulation.beams;
  Method method;
  bool polarised = false, one_spectrum = true;
  double least_n = observation.drift ? -1 : 1;
  for (Index index = 0; index < scene.sources(); ++index) {
    const Source& source = scene.source(index);
    least_n = std::min(least_n, scene.position(index)[2]);
    polarised = polarised || is_polarised(source);
    method.has_stokes_v = method.has_stokes_v || source.stokes_jy[3] != 0;
    one_spectrum = one_spectrum && has_one_spectrum(source);
    if (has_plain_spectrum(source)) {
      method.spectral_terms = std::max<Index>(method.spectral_terms, std::ssize(source.spectral_terms));
    } else {
      ++method.tabulated_sources;
    }
  }

  // The margin is for the difference between apparent directions and the catalogue's.
  method.sky_reach = std::sqrt(2 - 2 * least_n) + 0.02;
  const bool standard = observation.conventions == Conventions::standard;
  const bool scalar_mode = observation.polarisation == Polarisation::scalar;
  const bool has_horizons = std::any_of(beams.begin(), beams.end(), ends_at_horizon);
  method.apparent_directions = standard && (observation.drift || has_horizons || simulation.ionosphere);
  method.array_factors = std::any_of(beams.begin(), beams.end(),
                                     [](const Beam& beam) { return std::holds_alternative<ApertureArray>(beam); });
  method.element_groups = std::ranges::any_of(beams, has_element_groups);
  method.elements = scalar_mode || (feeds_commute(simulation) && !polarised) ? 1 : 4;
  method.kind = method.elements == 1 ? SumKind::scalar_terms : SumKind::matrix_terms;

  // Stepping pays from half a group of channels, except where a large array's sum is a plain matrix product.
  const bool smeared = smearing_width_hz(observation) > 0 || smearing_time_s(observation) > 0;
  const bool is_product = !smeared && scene.antennas() > 128 && !rows.irregular;
  const bool is_shared = beam_count(simulation) == 1 && looks_alike_to_all(simulation, beam_at(simulation, 0));
  const bool single = precision == FloatWidth::single_precision;
  const bool steps = observation.channels >= 8 && !is_product && !rows.off_centre;
  const bool factored = one_spectrum && observation.polarisation == Polarisation::linear && !simulation.ionosphere &&
                        std::ranges::all_of(beams, is_factored);
  method.correlates = rows.from_antennas && !rows.off_centre;
  method.sums_each_row = rows.irregular || !method.correlates;
  if (steps && is_shared) {
    method.kind = SumKind::shared_beam;
  } else if (steps && factored && method.elements == 4 && !method.sums_each_row &&
             factoring_pays(scene, smeared, single)) {
    method.kind = SumKind::factored_terms;
  }
  method.feeds_after_sum = feeds_commute(simulation) && !scalar_mode &&
                           (method.kind == SumKind::shared_beam || method.kind == SumKind::scalar_terms);
  if (method.kind == SumKind::shared_beam) {
    size_shared_beam(scene, single, method);
  } else if (method.kind == SumKind::factored_terms) {
    size_factored_terms(scene, single, method);
  } else {
    size_jones_terms(scene, single, method);
  }
  // A CPU reads all the terms again for each row, so they must stay in its cache.
  if (on_host && method.kind != SumKind::shared_beam && !method.correlates) method.chunk = 256;
  method.chunk = std::clamp<Index>(scene.sources(), 1, method.chunk);
  return method;
}

Index sums_in_channel(const Scene& scene, const Method& method) {
  const Index rows = rows_per_time(scene.simulation());
  const Index of_rows =
      scene.shapelets() > 0 || (method.sums_each_row && method.kind != SumKind::shared_beam) ? 4 * rows : 0;
  if (method.kind == SumKind::shared_beam) return std::max(method.partial_sums * rows * method.elements, of_rows);
  const Index pairs = method.correlates ? baseline_count(scene.antennas()) + scene.antennas() : 0;
  return std::max(method.partial_sums * pairs * method.elements, of_rows);
}

double seconds_per_source(const Scene& scene, const BlockPlan& plan, FloatWidth precision, bool gaussian) {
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
  const StationWork stations = StationParts(scene, method).work;
  double per_source_s = width * rates.element * stations.stepped * computed(array_factor_group) +
                        rates.jones_term * channels *
                            (static_cast<double>(method.beam_antennas) + stations.patterns / array_factor_group);
  if (simulation.ionosphere) per_source_s += rates.jones_term * channels * static_cast<double>(scene.antennas());
  if (method.kind == SumKind::shared_beam) {
    per_source_s += width * rates.shared_term * (method.elements == 1 ? 0.7 : 1) * (gaussian ? 1.5 : 1) * rows *
                    computed(method.group);
  } else if (method.kind == SumKind::factored_terms) {
    const Index side = FactoredTerms<float>::antennas;
    const auto pairs = static_cast<double>(FactoredTerms<float>::tile_pairs(scene.antennas()) * side * side);
    per_source_s += width * rates.factored_term * (gaussian ? 1.2 : 1) * (method.has_stokes_v ? 1 : 0.75) * pairs *
                    computed(method.group);
  } else {
    const bool smeared = gaussian || smearing_width_hz(observation) > 0 || smearing_time_s(observation) > 0;
    per_source_s +=
        width * (method.elements == 1 ? rates.scalar_term : rates.matrix_term) * (smeared ? 1 : 0.4) * rows * channels +
        rates.launch * channels / static_cast<double>(method.chunk);
  }
  return per_source_s;
}

double seconds_per_beam(const Scene& scene, const Method& method) {
  // An array factor is stepped through a whole group of channels, however few of them are wanted.
  const StationWork stations = StationParts(scene, method).work;
  return rates.jones_term * (1 + stations.patterns) + rates.element * stations.stepped * array_factor_group / 4;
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

  kept = beams.kept + catalogue + sources * (3 * coordinate + index) + ionosphere_bytes(scene, method) +
         shapelet_bytes(scene, method, complex);
  upload = std::max(beams.upload, catalogue);
  fixed = allocation_overhead + antennas * Index{sizeof(Axes)} + 4 * scene.observation().channels * coordinate +
          method.chunk * (Index{sizeof(PlacedSource)} + 8 * coordinate);
  // A moment's risen sources are held a third time, in the moment itself.
  per_time = Index{sizeof(Moment)} + 6 * antennas * coordinate +
             both_sides * antennas * (Index{sizeof(PlacedAntenna)} + 7 * coordinate) +
             sources * ((both_sides + 1) * index + (method.apparent_directions ? both_sides * 3 * coordinate : 0));
  per_channel = both_sides * method.tabulated_sources * 4 * real + 4 * coordinate;
  per_slice = both_sides * antennas * 2 * (complex + coordinate);
  per_window_channel = method.beam_antennas * (coordinate + method.station_terms() * method.chunk * complex) +
                       sums_in_channel(scene, method) * complex;
  if (method.kind == SumKind::shared_beam) {
    per_span_channel = method.chunk * method.elements * real;
    return;
  }
  if (method.kind == SumKind::factored_terms) {
    per_span_channel = method.chunk * (real + factored_bytes(antennas, single));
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
