#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

enum class Conventions {
  standard,  ///< ICRS positions reduced with ERFA, and the IAU's polarisation.
  oskar      ///< OSKAR's astrometry, Earth rate, horizon and polarisation basis, for the numbers that it gives.
};

enum class Polarisation {
  linear,    ///< XX, XY, YX, YY.
  circular,  ///< RR, RL, LR, LL.
  scalar     ///< Stokes I through a scalar beam, labelled XX.
};

/// Cross-correlations whose sqrt(u^2 + v^2) lies outside these limits see no sky, and are flagged.
struct BaselineFilter {
  double shortest = 0;
  double longest = std::numeric_limits<double>::infinity();
  bool in_metres = false;  ///< Otherwise in wavelengths.
};

/// A regular grid of times and channels.
struct Observation {
  Direction phase_centre;  ///< Not read in a drift scan.
  JulianDate start;        ///< Of the first integration.
  double integration_s = 0;
  std::int64_t times = 0;
  double first_frequency_hz = 0;  ///< The centre of the first channel.
  double channel_width_hz = 0;
  std::int64_t channels = 0;
  bool smearing = true;
  bool autocorrelations = false;
  EarthOrientation earth;  ///< Not read under OSKAR's conventions.

  bool drift = false;  ///< The antennas look at the zenith, uvw is east, north and up, and no phase is taken off.
  Conventions conventions = Conventions::standard;
  Polarisation polarisation = Polarisation::linear;
  bool higher_antenna_first = false;  ///< Rows keep their order, but have antenna1 >= antenna2.
  bool cross_correlations = true;
  bool horizon_clip = true;  ///< If false, a source below the horizon adds whatever the beam lets through.
  BaselineFilter filter{};

  /// What smearing averages over, where that is not `channel_width_hz` or `integration_s`; 0 turns that part off.
  std::optional<double> smearing_width_hz{};
  std::optional<double> smearing_time_s{};

  std::string field_name{};  ///< Recorded in the output.
};

/// The seed of a random term that was given none. One is then derived from the observation, so that a run can be
/// repeated while other observations get other numbers. Noise follows the array, the field, the times and the channels.
/// Gains and pointing errors follow the array and the start alone, so that bands observed at once share them.
inline constexpr std::uint64_t automatic_seed = std::numeric_limits<std::uint64_t>::max();

/// Thermal noise of sigma = sqrt(SEFD_1 SEFD_2 / (2 width integration)) in each of the real and imaginary parts.
/// It is added after the gains.
struct Noise {
  double sefd_jy = 0;  ///< Not read if there is a table.
  std::uint64_t seed = automatic_seed;

  /// The table's columns, increasing. The SEFD is linear between them and constant beyond. Empty for one column.
  std::vector<double> frequency_hz{};
  std::vector<double> table_sefd_jy{};  ///< (antenna, frequency), with one row for each antenna or one for all.
};

/// Complex voltage gains.
struct GainTable {
  std::int64_t times = 0;                    ///< One for each integration, or one for all.
  std::vector<double> frequency_hz;          ///< A channel takes the nearest. Empty for one entry that serves all.
  int feeds = 2;                             ///< 1 if both are alike, as they must be for scalar polarisation.
  std::vector<std::complex<double>> values;  ///< (time, frequency, antenna, feed).
};

/// Gains of (1 + a) exp(i p), with a and p drawn from normal distributions for each antenna and feed.
struct RandomGains {
  double amplitude_rms = 0;
  double phase_rms_rad = 0;
  double interval_s = 0;  ///< They are drawn afresh this often; never if 0.
  std::uint64_t seed = automatic_seed;
};

/// Where each dish's axis points, along the l and m of its own frame. The three parts add up.
struct PointingErrors {
  std::vector<std::array<double, 2>> offset_rad;  ///< (antenna); may be empty.
  double constant_rms_rad = 0;                    ///< Of each axis, drawn once for each antenna.
  double jitter_rms_rad = 0;                      ///< The same, drawn for each integration.
  std::uint64_t seed = automatic_seed;
};

std::vector<double> channel_frequencies_hz(const Observation& observation);

}  // namespace fringekit
