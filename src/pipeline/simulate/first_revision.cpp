#include "pipeline/simulate/first_revision.hpp"

#include <algorithm>

#include "astro/mount.hpp"
#include "fringekit/core/error.hpp"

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

}  // namespace

std::string fault_of_first_revision(const Simulation& simulation, const RunOptions& options) {
  if (simulation.observation.conventions == Conventions::standard) {
    if (spans_continents(simulation.telescope)) return "gave distant antennas one horizon";
    if (std::ranges::any_of(simulation.sky.sources, has_polarised_spectrum)) {
      return "may have read the spectra of polarised sources otherwise";
    }
  }
  return has_sources_outside_beam(simulation, options) ? "gave sources outside the beam the gain at its edge" : "";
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
