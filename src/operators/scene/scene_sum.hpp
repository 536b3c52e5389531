#pragma once

#include <complex>
#include <functional>
#include <optional>
#include <span>
#include <tuple>

#include "fringekit/correlate/correlator.hpp"
#include "operators/scene/add_sums.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/ionosphere_terms.hpp"
#include "operators/scene/shapelet_sum.hpp"
#include "operators/scene/terms.hpp"

namespace fringekit::detail {

/// How the rows' phase centre lies in a scene that is centred elsewhere, because the antennas point elsewhere.
struct OffCentre {
  Triple shift;          ///< The direction whose phase is 0 in the scene, less that in the rows, in the polar frame.
  const double* shapes;  ///< (source of the scene, 3): each Gaussian along the rows' own u and v.
};

/// The rows of one moment, and the samples that their sums are added to. Everything is on the device.
template <class Real>
struct MomentRows {
  const Baseline* rows;
  Index count;
  double smearing_s;  ///< Of all the rows, for the correlator.
  std::optional<OffCentre> off_centre;

  Complex<Real>* vis;  ///< (`Baseline::place`, channel, correlation), from the first loaded channel.
  Index row_stride;
  Index correlations;  ///< 4 for a matrix of the feeds' products, or 1 for its first element.

  /// Up to `most` of the rows, from `first` on.
  MomentRows part(Index first, Index most) const {
    MomentRows some = *this;
    some.rows += first;
    some.count = std::min(most, count - first);
    return some;
  }
};

/// Sums a scene's sky through its beams, feeds and gains. `simulate` and `predict` both do so with this.
/// A moment that has its antennas' uvw can go through the correlator; one that has none is summed row by row.
template <class Real>
class SceneSum {
 public:
  /// Gives a moment's gains as (loaded channel, antenna, feed).
  using Gains = std::function<std::vector<std::complex<double>>(const Moment&)>;

  /// Allocates all that it needs. `scene` outlives it.
  SceneSum(const RunExec& exec, const Scene& scene, const BlockPlan& plan, Gains gains);
  // A run that ends in an exception may leave work queued that reads its arrays.
  ~SceneSum() { exec_.fence(); }
  SceneSum(const SceneSum&) = delete;
  SceneSum& operator=(const SceneSum&) = delete;

  /// Uploads up to the plan's number of moments, whose indices are consecutive, and of channels. It waits first.
  void load(std::span<const Moment> moments, const IndexRun& channels);

  /// (antenna, 3), in the polar frame and on the device.
  const double* antenna_uvw_m(const Moment& moment) const;

  /// Queues the sum for one of the loaded moments.
  void add(const Moment& moment, const MomentRows<Real>& rows);

  /// Queues the adding of sums that were made elsewhere, through the feeds and the gains. They are laid out as
  /// `SumLayout::drawn_stokes`, for all the loaded channels.
  void add_stokes(const Moment& moment, const MomentRows<Real>& rows, const Complex<double>* sums, Index elements,
                  bool feeds_after_sum) const;

 private:
  using MomentKey = std::tuple<Index, double, double, Index, std::int32_t>;

  Index slot_of(const Moment& moment) const { return moment.index - first_moment_; }
  void load_antennas(const Moment& moment);
  void add_window(const Moment& moment, const MomentRows<Real>& rows, SumLayout layout, const IndexRun& window);
  AddSums<Real> adder(const Moment& moment, const MomentRows<Real>& rows, SumLayout layout, Index elements,
                      const IndexRun& window) const;
  void sum_channels(const Moment& moment, const MomentRows<Real>& rows, const SkyChunk<Real>& chunk,
                    const BeamEvaluator<Real>& evaluator, const IndexRun& window, bool adds);
  void sum_factored(const Moment& moment, double smearing_s, const SkyChunk<Real>& chunk,
                    const BeamEvaluator<Real>& evaluator, const IndexRun& window, bool adds);
  void sum_jones_terms(const Moment& moment, const MomentRows<Real>& rows, const JonesJob<Real>& job,
                       Complex<Real>* sums);
  void correlate(const Moment& moment, double smearing_s, const SkyChunk<Real>& chunk, Index channel,
                 Complex<Real>* sums);
  void add_shapelets(const Moment& moment, const MomentRows<Real>& rows, const IndexRun& window);
  BeamEvaluator<Real> start_chunk(const Moment& moment, const SkyChunk<Real>& chunk);
  void make_jones_terms(const Moment& moment, const JonesJob<Real>& job);
  SumEachRow<Real> row_sum(const Moment& moment, const MomentRows<Real>& rows, const JonesJob<Real>& terms,
                           Complex<Real>* sums) const;

  RunExec exec_;
  const Scene& scene_;
  BlockPlan plan_;
  Gains gains_of_;
  AntennaBeams<Real> beams_;
  PlacedSky<Real> sky_;
  std::optional<Correlator<Real>> correlator_;
  std::optional<IonosphereTerms> ionosphere_;
  std::optional<ShapeletSum<Real>> shapelets_;
  StagedArray<double> positions_m_;  // For each moment, the uvw in the polar frame and then the Earth-fixed xyz.
  StagedArray<Complex<Real>> gains_;
  Array<Real*> fluxes_;
  Array<Complex<Real>*> jones_;
  Array<FactoredTerms<Real>*> factored_;
  Array<Complex<Real>*> sums_;
  std::vector<MomentKey> loaded_;
  Index first_moment_ = 0;
  IndexRun channels_{};
};

}  // namespace fringekit::detail
