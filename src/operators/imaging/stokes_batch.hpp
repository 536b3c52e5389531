#pragma once

#include <optional>
#include <vector>

#include "fringekit/imaging/direct_sum.hpp"
#include "operators/imaging/row_terms.hpp"
#include "operators/imaging/setup.hpp"
#include "stream/device_block.hpp"
#include "stream/memory_budget.hpp"

namespace fringekit::detail {

/// What became of the unflagged samples of cross-correlations.
struct SampleCounts {
  Index taken = 0;
  Index unweighted = 0;  ///< With a weight of 0 or less.
  Index not_finite = 0;
  Index infinite = 0;  ///< Among those, with a value that may be so only in single precision.
  Index faint = 0;     ///< Among the taken, with a weight that may underflow in single precision.

  KOKKOS_INLINE_FUNCTION SampleCounts& operator+=(const SampleCounts& other) {
    taken += other.taken;
    unweighted += other.unweighted;
    not_finite += other.not_finite;
    infinite += other.infinite;
    faint += other.faint;
    return *this;
  }
};

/// Where a channel's samples go in the batch: to first + row stride, or nowhere if the stride is 0.
struct ChannelSlot {
  Index first = 0;
  Index stride = 0;
  double per_m = 0;
  std::int32_t beam_cell = 0;
};

/// The most that a StokesBatch holds.
struct BatchShape {
  Index samples = 0;
  Index uvw_rows = 0;
  Index channels = 0;    ///< Of a window.
  Index block_rows = 0;  ///< That are added at once.
};

/// One plane's share of a batch, as (row, channel).
template <class Real>
struct PlaneSamples {
  Array<double**> uvw_m;
  Frequencies<> frequency_hz;
  Array<Real**> weight;
  Array<std::uint8_t**> mask;
  std::vector<Array<Complex<Real>**>> vis;  ///< For each Stokes parameter.
  const std::int32_t* beam_cell = nullptr;  ///< Of each sample, if the setup has such cells.
  Index edition = 0;                        ///< Samples of one edition are the same, and need not be sorted again.

  Sampling<Real> sampling() const { return {uvw_m, frequency_hz, weight, mask}; }
};

/// Gathers blocks into a batch on the device, as the Stokes parameters that are to be imaged. These take less room than
/// the correlations do, and the more samples are gridded together, the fewer FFTs are repeated.
template <class Real>
class StokesBatch {
 public:
  /// `setup` outlives it.
  StokesBatch(const RunExec& exec, const ImagingSetup& setup, const BatchShape& shape);

  static MemoryUse bytes(const ImagingSetup& setup, const BatchShape& shape);

  /// Replaces the last batch. Its blocks follow, stretch by stretch.
  void start(const Batch& batch);

  /// The rows of a stretch and the channels that the batch needs of them, to be cut into blocks.
  BlockPlace place_of(const Stretch& stretch) const;

  /// Waits for the instance.
  SampleCounts add(const DeviceBlock<Real>& block);

  /// `plane` counts from the batch's first.
  PlaneSamples<Real> samples(Index plane) const;

 private:
  const std::vector<std::int32_t>& channels_of(Index plane, std::size_t window) const {
    return setup_.planes.channels[batch_.first_plane + plane][window];
  }
  void start_stretch(std::size_t window);

  RunExec exec_;
  const ImagingSetup& setup_;
  Array<double**> uvw_;
  Array<Complex<Real>**> vis_;
  Array<Real*> weight_;
  Array<std::uint8_t*> mask_;
  Array<std::int32_t*> beam_cell_;
  StagedArray<double> frequency_hz_;
  StagedArray<ChannelSlot> slots_;
  StagedArray<RowTerms> rows_;

  Batch batch_;
  std::vector<Index> starts_;  // Of each plane's samples, and then their end.
  Index rows_in_batch_ = 0;

  // The stretch in hand.
  std::optional<Stretch> stretch_;
  std::optional<RowGeometry> geometry_;
  std::vector<Index> next_starts_;
  Index rows_before_ = 0;
};

}  // namespace fringekit::detail
