#include "fringekit/pipeline/first_revision.hpp"

#include <algorithm>
#include <utility>

#include "astro/mount.hpp"
#include "fringekit/core/error.hpp"
#include "model/sky_walk.hpp"
#include "operators/scene/checks.hpp"
#include "pipeline/simulate/header.hpp"
#include "pipeline/simulate/output_part.hpp"

namespace fringekit::detail {
namespace {

/// Keeps back the warnings of a check that the run will make again.
class Silence {
 public:
  Silence() = default;
  ~Silence() { set_warning_handler(std::move(handler_)); }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;

 private:
  WarningHandler handler_ = set_warning_handler({});
};

bool has_sources_outside_beam(const Simulation& simulation, const RunOptions& options) {
  const auto is_table = [](const Beam& beam) {
    return std::holds_alternative<TabulatedBeam>(beam) || std::holds_alternative<FieldBeam>(beam);
  };
  const Silence silence;
  return std::ranges::any_of(simulation.beams, is_table) &&
         check_simulation(simulation, options).sources_outside_beam > 0;
}

bool has_polarised_spectrum(const Source& source) {
  const bool ordinary = source.spectrum == SpectrumKind::ordinary && !source.spectral_terms.empty();
  return is_polarised(source) && (ordinary || !has_plain_spectrum(source));
}

std::vector<std::complex<double>> compute_start(Simulation simulation, const RunOptions& options) {
  use_seeds_of_first_revision(simulation);
  simulation.observation.times = simulation.observation.channels = 1;
  if (auto& table = simulation.gain_table) table->values.resize(table->values.size() / std::exchange(table->times, 1));
  MemoryVisibilities<double> sink;
  RunOptions alone;
  alone.precision = options.precision;
  simulate(simulation, sink, alone);
  return sink.vis();
}

}  // namespace

std::string fault_of_first_revision(const Simulation& simulation, const RunOptions& options) {
  if (simulation.observation.conventions == Conventions::standard) {
    if (spans_continents(simulation.telescope)) return "gave distant antennas one horizon";
    if (any_source(simulation.sky, has_polarised_spectrum)) {
      return "may have read the spectra of polarised sources otherwise";
    }
  }
  return has_sources_outside_beam(simulation, options) ? "gave sources outside the beam the gain at its edge" : "";
}

bool starts_otherwise(const Simulation& simulation, std::int64_t parts, const RunOptions& options,
                      const FirstSamples& read_kept) {
  const Silence silence;
  check_instrument(simulation, options.precision);
  VisibilityHeader header = make_header(simulation, options.precision);
  header.rows = rows_per_time(simulation) * first_time_of_part(simulation.observation, 1, parts);
  const std::vector<std::complex<float>> kept = read_kept(header, rows_per_time(simulation));
  if (kept.empty()) return false;
  const std::vector<std::complex<double>> computed = compute_start(simulation, options);
  double power = 0, difference = 0;
  for (std::size_t k = 0; k < std::min(kept.size(), computed.size()); ++k) {
    power += std::norm(computed[k]);
    difference += std::norm(computed[k] - std::complex<double>(kept[k]));
  }
  // One channel may be summed by another method than the band, which rounds differently.
  constexpr double tolerance = 1e-4;
  return kept.size() != computed.size() || !(difference <= tolerance * tolerance * power);
}

void use_seeds_of_first_revision(Simulation& simulation) {
  const auto settle = [](auto& term) {
    if (term && term->seed == automatic_seed) term->seed = 0;
  };
  settle(simulation.noise);
  settle(simulation.random_gains);
  settle(simulation.pointing_errors);
}

}  // namespace fringekit::detail
