#pragma once

#include "beam/station.hpp"

namespace fringekit::detail {

/// The channels that share an element's sines and cosines.
inline constexpr int array_factor_group = 16;

/// Whether the phase of an element with this path changes so little within a group that a short series gives it, to
/// 1.4e-7 in float and 7e-15 in double.
inline bool is_narrow_band(double path_m, double channel_width_per_m) {
  return std::abs(pi * (array_factor_group - 1) * channel_width_per_m * path_m) <= 0.11;
}

template <class Real>
struct ArrayFactorJob {
  StationTables stations;
  const PlacedAntenna* antennas;
  Index antenna_count;
  const PlacedSource* sources;
  Index source_count;
  ChannelGrid band;
  IndexRun channels;
  Complex<Real>* factors;  ///< (channel, antenna, source). Those of antennas without an array factor are not written.
  bool narrow_band;        ///< `is_narrow_band` holds for every element and source.
};

template <class Real>
void queue_array_factors(const Kokkos::DefaultExecutionSpace& exec, const ArrayFactorJob<Real>& job);

/// For stations with `TurnedDipoles`, writes the sum over their groups of elements to `matrices`, as (channel,
/// antenna, source, feed, component).
template <class Real>
void queue_turned_dipoles(const Kokkos::DefaultExecutionSpace& exec, const ArrayFactorJob<Real>& job, bool oskar,
                          Complex<Real>* matrices);

/// The same for all other stations that have groups. With `scalar`, only the first of the four is written.
template <class Real>
void queue_element_groups(const Kokkos::DefaultExecutionSpace& exec, const ArrayFactorJob<Real>& job, bool oskar,
                          bool scalar, Complex<Real>* matrices);

}  // namespace fringekit::detail
