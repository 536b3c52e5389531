#include "cli/beam_configuration.hpp"

#include <algorithm>

#include "cli/beam_keys.hpp"
#include "cli/configuration_keys.hpp"
#include "fringekit/core/error.hpp"
#include "io/sets/headers.hpp"

namespace fringekit::cli {

void read_beam_configuration(const std::filesystem::path& path, const VisibilityHeader& header,
                             const SkyOptions& options, SkyInputs& inputs) {
  inputs.sky = read_skies(inputs.files, options);
  const Settings settings(inputs.files.emplace_back(path), {}, known_keys());
  Telescope telescope = header.telescope;
  const bool circular = std::ranges::any_of(header.correlations, detail::is_circular);
  inputs.settings.beams =
      read_beams(settings, circular ? Polarisation::circular : Polarisation::linear, telescope, inputs.files);
  if (inputs.settings.beams.empty()) throw InputError(path.string() + ": has no [beam] table");
  inputs.settings.antennas = std::move(telescope.antennas);
}

}  // namespace fringekit::cli
