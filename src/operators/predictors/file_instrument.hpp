#pragma once

#include "stream/row_summary.hpp"

// The instrument that a file and the settings describe together, in the simulator's terms.

namespace fringekit::detail {

bool has_beams(const SkyPredictionSettings& settings);

/// Whether the configuration is in scalar mode, in which only Stokes I counts.
bool is_scalar(const SkyPredictionSettings& settings);

bool has_shapelets(const Sky& sky);

/// Whether `needs_simulator` can turn out true for a sky without shapelets, as far as is known before the rows are
/// read.
bool may_need_simulator(const VisibilityHeader& header, const SkyPredictionSettings& settings);

/// Whether the part needs the simulator's antennas and moments, because the row kernel cannot do what is asked.
/// It does not look for shapelets, which always need them.
bool needs_simulator(const Sky& sky, const RowSummary& part, const SkyPredictionSettings& settings);

/// The header of antennas that all point at the phase centre.
VisibilityHeader centred_header(VisibilityHeader header);

/// The file's antennas, with what the settings replace.
std::vector<Antenna> antennas_of(const VisibilityHeader& header, const SkyPredictionSettings& settings);

/// Throws InputError if the parts differ in their feeds' angles, since a configuration gives each antenna only one.
void require_same_feed_angles(const std::vector<RowSummary>& parts, const SkyPredictionSettings& settings);

/// Whether the beams stay at the zenith, as in a drift scan or in the phased data of dishes that cannot move.
bool looks_at_zenith(const VisibilityHeader& header, const SkyPredictionSettings& settings);

/// One moment of an observation about the antennas' pointing, without a sky, channels or gains. Its pointing errors are
/// the file's beam offsets. Throws InputError if the file does not tell where the beams point.
Simulation simulation_of(const RowSummary& part, const SkyPredictionSettings& settings);

/// The frame that the model comes out in. It is `feed_angles`, as in a simulation, where the feeds meet each source at
/// an angle of its own. Such a model cannot be turned.
PolarisationFrame natural_frame(const VisibilityHeader& header, const SkyPredictionSettings& settings);

/// Whether turning every mount would leave the beams' patterns where they are.
bool has_round_beams(const VisibilityHeader& header, const SkyPredictionSettings& settings);

}  // namespace fringekit::detail
