#pragma once

#include <memory>

#include "fringekit/predict/inputs.hpp"

namespace fringekit {

/// Rows in any order. The indices are needed only for an instrument with angles, a cube or gains.
template <class Exec = Kokkos::DefaultExecutionSpace>
struct PredictionRows {
  Coordinates<Exec> uvw_m;  ///< (row, 3).
  RowIndices<Exec> time;
  RowIndices<Exec> antenna1;
  RowIndices<Exec> antenna2;

  Coordinates<Exec> sweep_m{};  ///< (row, 3): how far uvw moves in the integration. Empty for no time smearing.
  Coordinates<Exec> zenith{};   ///< (row, 3), along u, v and w. If given, sources below the horizon are left out.
};

/// What a call may be given for each channel, beside its frequency.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
struct ChannelTerms {
  Frequencies<Exec> width_hz;  ///< Empty for no bandwidth smearing.

  /// (source, channel, Stokes parameter), for spectra that no formula gives. It multiplies the sky's fluxes, and so has
  /// as many parameters as they have.
  Array<const Real***, Exec> flux_factor;
};

namespace detail {

template <class Real, class Exec>
struct RowPredictorState;

}  // namespace detail

/// Predicts rows that have their own uvw, by a direct sum over sources. It owns the scratch, so calls queue work on
/// its instance and neither allocate nor wait. A sample's bits do not depend on the other rows and channels of a call.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class RowPredictor {
 public:
  /// The default shape serves any sky, with at most a Gaussian beam.
  explicit RowPredictor(const Exec& exec, const PredictorShape& shape = {});
  ~RowPredictor();
  RowPredictor(RowPredictor&&) noexcept;
  RowPredictor& operator=(RowPredictor&&) noexcept;

  /// The memory that such a plan holds. Needs no running Kokkos.
  static Index scratch_bytes(const PredictorShape& shape);

  /// Adds the sky's visibilities to `vis`. Throws InputError, before any work is queued, if the arguments do not fit
  /// each other or the plan's shape.
  void predict(const SkyComponents<Real, Exec>& sky, const Instrument<Real, Exec>& instrument,
               const PredictionRows<Exec>& rows, const Frequencies<Exec>& frequency_hz,
               const RowVisibilities<Real, Exec>& vis, const ChannelTerms<Real, Exec>& channel_terms = {});

 private:
  std::unique_ptr<detail::RowPredictorState<Real, Exec>> state_;
};

}  // namespace fringekit
