#include "operators/predictors/frames.hpp"

#include <algorithm>

#include "astro/mount.hpp"
#include "core/message.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/scene/mounted_beams.hpp"

namespace fringekit::detail {
namespace {

/// An unknown mount counts as alt-azimuth. That does no harm to an unpolarised model through round beams, as long as
/// all the antennas turn alike.
void check_mounts(const RowSummary& part, const SkyPredictionSettings& settings, bool polarised, PolarisationFrame to) {
  const VisibilityHeader& header = *part.header;
  const std::vector<Antenna> antennas = antennas_of(header, settings);
  const Antenna* unknown = nullptr;
  bool alike = !spans_continents(header.telescope);
  for (std::size_t k = 0; k < antennas.size(); ++k) {
    if (part.has_rows[k] == 0) continue;
    if (antennas[k].mount == Mount::unknown) unknown = &antennas[k];
    alike = alike && antennas[k].mount == Mount::unknown;
  }
  if (unknown == nullptr) return;
  require(has_round_beams(header, settings) && (to != PolarisationFrame::feeds || (alike && !polarised)), "antenna '",
          unknown->name, "' has a mount that is not known, so its beam and feeds cannot be turned; name it in the ",
          "configuration of --beam, as telescope.mount or in the layout's column of mounts");
}

/// Feeds that all stand at one angle change only Q and U.
bool feed_angles_matter(const std::vector<Antenna>& antennas, bool polarised) {
  return std::ranges::any_of(antennas, [&](const Antenna& antenna) {
    return antenna.feed_angle_rad != (polarised ? 0 : antennas.front().feed_angle_rad);
  });
}

}  // namespace

FrameChange frame_change(const RowSummary& part, const SkyPredictionSettings& settings, bool polarised,
                         std::optional<PolarisationFrame> wanted) {
  constexpr PolarisationFrame unknown = PolarisationFrame::unknown, sky = PolarisationFrame::sky,
                              feeds = PolarisationFrame::feeds;
  const VisibilityHeader& header = *part.header;
  const PolarisationFrame from = natural_frame(header, settings);
  // Stokes parameters are on the sky's axes, and `image` takes them so.
  const bool holds_stokes = !header.correlations.empty() && header.correlations.front() >= Correlation::i;
  const PolarisationFrame to = wanted == unknown ? sky : wanted.value_or(holds_stokes ? sky : from);
  // A beam that is not round turns with its mount in every frame, and in scalar mode too.
  if (!looks_at_zenith(header, settings) && !has_round_beams(header, settings))
    check_mounts(part, settings, false, sky);
  if (from == PolarisationFrame::feed_angles) {
    require(wanted != sky || (!polarised && std::ranges::all_of(settings.beams, is_scalar_beam)),
            "the values are on the sky's axes, but this beam gives a model in the antennas' own feeds, and cannot be "
            "turned; leave out --beam, or give --polarisation-frame feeds if the values are in those feeds");
    return {from, from};
  }
  // The first release gave a scalar simulation the frame of its antennas, although nothing in it was turned.
  if (is_scalar(settings) && header.correlations.size() == 1) return {to, to};
  if (!header.phase_centre && to == feeds) {
    require(!polarised,
            "the values are in the frame of the feeds, which meet each source of a drift scan at an angle of its own; "
            "give a sky and its --beam, or --polarisation-frame sky if the values are on the sky's axes");
    return {feeds, feeds};
  }
  const std::vector<Antenna> antennas = antennas_of(header, settings);
  if (from == feeds || to == feeds) {
    require(!antennas.empty(), "the model must be turned with the antennas' feeds, but the header lists no antenna");
    check_mounts(part, settings, polarised, to);
    return {from, to, antennas};
  }
  return {feed_angles_matter(antennas, polarised) ? from : to, to, antennas};
}

}  // namespace fringekit::detail
