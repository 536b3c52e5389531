#pragma once

#include "beam/station.hpp"

namespace fringekit::detail {

/// The channels that share an element's sines and cosines.
inline constexpr int array_factor_group = 16;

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
};

template <class Real>
void queue_array_factors(const Kokkos::DefaultExecutionSpace& exec, const ArrayFactorJob<Real>& job);

/// For stations whose elements fall into groups, writes the sum over those to `matrices`, as (channel, antenna, source,
/// feed, component). With `scalar`, only the first of the four is written.
template <class Real>
void queue_element_groups(const Kokkos::DefaultExecutionSpace& exec, const ArrayFactorJob<Real>& job, bool oskar,
                          bool scalar, Complex<Real>* matrices);

}  // namespace fringekit::detail
