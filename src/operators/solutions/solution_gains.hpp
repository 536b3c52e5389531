#pragma once

#include "core/phasors.hpp"
#include "fringekit/model/visibilities.hpp"
#include "operators/solutions/solution_grid.hpp"
#include "stream/memory_budget.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

/// The most that SolutionGains takes at once.
struct SolutionBlock {
  Index rows;
  Index terms;  ///< A term is one antenna at one time. Rows in any order need at most two each.
  Index channels;
  Index correlations;  ///< 4 for a matrix of the feeds' products, or 1 for a scalar model and the result's XX.
};

/// One direction's values of a table, on the device.
struct SolutionSlice {
  const double* values;
  SolutionKind kind;
  int polarisations;
};

/// Corrupts a model with calibration solutions, a direction at a time. `simulate` and `predict` both do so with this.
template <class Real>
class SolutionGains {
 public:
  /// Uploads the directions' solutions, and allocates all that it needs. `solutions` outlives it. With `y_first`, the
  /// solutions' X is the model's second feed.
  SolutionGains(const RunExec& exec, const Solutions& solutions, const std::vector<DirectionEntries>& directions,
                const std::vector<Antenna>& antennas, const std::vector<double>& frequency_hz,
                const SolutionBlock& most, bool y_first = false);
  // A run that ends in an exception may leave work queued that reads its arrays.
  ~SolutionGains() { exec_.fence(); }
  SolutionGains(const SolutionGains&) = delete;
  SolutionGains& operator=(const SolutionGains&) = delete;

  /// What it takes for any block, in a window of this many channels.
  static MemoryUse fixed_bytes(const Solutions& solutions, Index directions, Index antennas, Index channels);
  static MemoryUse block_bytes(const Solutions& solutions, const SolutionBlock& block);

  /// Takes the rows and channels of the calls that follow. The instance must have been fenced since the last call.
  void load(std::span<const VisibilityRow> rows, const IndexRun& channels);

  /// Where the caller sums one direction's model, as (row, channel, correlation), after `clear_model`.
  Complex<Real>* model() const { return model_.data(); }
  void clear_model() const { clear_cells(exec_, model(), rows_ * channels_.count * correlations_); }

  /// Queues the adding of G_1 model G_2^H to `vis`, which is laid out as the model is.
  void add_to(Complex<Real>* vis, Index direction) const;

 private:
  Index tables() const { return std::ssize(solutions_.tables); }
  std::vector<SolutionSlice> upload_slices(const std::vector<DirectionEntries>& directions);

  RunExec exec_;
  const Solutions& solutions_;
  SolutionGrid grid_;
  Index antennas_;
  Index correlations_;
  bool y_first_;
  std::vector<Array<double*>> values_;
  StagedArray<SolutionSlice> slices_;  // (direction, table).
  StagedArray<double> frequency_hz_;
  StagedArray<Index> channel_offsets_;  // (channel, table).
  StagedArray<Index> term_offsets_;     // (term, table): those of its time and its antenna together.
  StagedArray<Index> terms_of_rows_;    // (row, antenna of the row).
  Array<Complex<Real>*> gains_;         // (term, channel, 2, 2).
  Array<Complex<Real>*> model_;

  Index rows_ = 0;
  Index terms_ = 0;
  IndexRun channels_{};
};

}  // namespace fringekit::detail
