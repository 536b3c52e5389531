#pragma once

#include <memory>
#include <optional>
#include <span>

#include "fringekit/correlate/correlator.hpp"
#include "fringekit/predict/inputs.hpp"

namespace fringekit {

/// The loss from averaging over a channel and an integration. A width of 0 turns that part off.
struct Smearing {
  double channel_width_hz = 0;
  double integration_s = 0;
  Triple pole_uvw{{0, 1, 0}};  ///< The Earth's north pole along the u, v and w axes, about which baselines turn.
  double earth_rate_rad_per_s = fringekit::earth_rate_rad_per_s;
};

/// The array at one time. A row's uvw is that of antenna1 less that of antenna2.
template <class Exec = Kokkos::DefaultExecutionSpace>
struct Snapshot {
  Index time = 0;                   ///< Into the instrument's arrays.
  Coordinates<Exec> antenna_uvw_m;  ///< (antenna, 3).
  RowIndices<Exec> antenna1;        ///< Any pairs, in either order; equal antennas give an auto-correlation.
  RowIndices<Exec> antenna2;
  Smearing smearing;

  /// The sources to sum, such as those above the horizon; all of them if absent. One out of range gives NaN.
  std::optional<Array<const std::int32_t*, Exec>> sources;
};

struct AntennaPredictorOptions {
  bool autocorrelations = true;  ///< If false their sums are skipped, and rows that ask for one come out as NaN.
  CorrelatorOptions correlator;
};

namespace detail {

template <class Real, class Exec>
struct AntennaPredictorState;

}  // namespace detail

/// Predicts from a Jones term for each antenna and source, summed by a `Correlator`: the fast way to whole arrays.
/// It owns the scratch, so calls queue work on its instance and neither allocate nor wait. A sample's bits do not
/// depend on the other rows and channels of a call.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class AntennaPredictor {
 public:
  AntennaPredictor(const Exec& exec, const PredictorShape& shape, const AntennaPredictorOptions& options = {});
  ~AntennaPredictor();
  AntennaPredictor(AntennaPredictor&&) noexcept;
  AntennaPredictor& operator=(AntennaPredictor&&) noexcept;

  /// The most memory that such a plan holds. Needs no running Kokkos.
  static Index scratch_bytes(const PredictorShape& shape, const AntennaPredictorOptions& options = {});

  /// Adds the sky's visibilities to `vis`. `frequency_hz` is in host memory, and is read before the call returns.
  /// Throws InputError, before any work is queued, if the arguments do not fit each other or the plan's shape.
  void predict(const SkyComponents<Real, Exec>& sky, const Instrument<Real, Exec>& instrument,
               const Snapshot<Exec>& snapshot, std::span<const double> frequency_hz,
               const RowVisibilities<Real, Exec>& vis);

 private:
  std::unique_ptr<detail::AntennaPredictorState<Real, Exec>> state_;
};

}  // namespace fringekit
