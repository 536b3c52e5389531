#include "cli/gains_output.hpp"

#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/gains.hpp"

namespace fringekit::cli {
namespace {

bool holds(const std::filesystem::path& path, const Solutions& gains) {
  try {
    return read_solutions(path).tables == gains.tables;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

GainsOutput::GainsOutput(const std::filesystem::path& path, const Configuration& configuration,
                         const RestartOptions& restart)
    : path_(path), simulation_(configuration.simulation), gains_(drawn_gains(simulation_)) {
  claim_output(path, ".h5", configuration.inputs);
  if (!restart.resume || !holds(path, gains_)) writer_.emplace(path, restart.overwrite);
}

void GainsOutput::write() {
  if (!writer_) return;
  writer_->write(gains_, simulation_.telescope,
                 {{gains_.tables.front().directions.front(), simulation_.observation.phase_centre}});
  say("wrote the gains to " + path_.string());
}

}  // namespace fringekit::cli
