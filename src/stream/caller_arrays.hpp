#pragma once

#include "fringekit/model/visibility_arrays.hpp"
#include "fringekit/stream/ranks.hpp"
#include "stream/device_block.hpp"

namespace fringekit::detail {

/// A caller's arrays as the source, sink or column of one run. If they are on the device, the host gets a copy of the
/// rows alone, and the stream moves the samples with `fill` and `store`.
class CallerArrays final : public ArrayVisibilities {
 public:
  /// Throws InputError if an array is missing, or if there are several ranks.
  CallerArrays(const RunExec& exec, const VisibilityArrays& arrays, ColumnMode mode, const Ranks& ranks);

  /// `values` if that is a CallerArrays on the device, or else null.
  template <class Values>
  static CallerArrays* on_device(Values* values) {
    auto* const arrays = dynamic_cast<CallerArrays*>(values);
    return arrays != nullptr && arrays->caller_.location == ArrayLocation::device ? arrays : nullptr;
  }

  const VisibilityArrays& caller() const { return caller_; }

  /// Queues copies of the block's samples, and of the weights and flags that it has room for.
  template <class Real>
  void fill(const DeviceBlock<Real>& block) const;

  /// Queues the writing, adding or subtracting of the block's samples.
  template <class Real>
  void store(const DeviceBlock<Real>& block) const;

  void begin(const VisibilityHeader& header) override;
  using ArrayVisibilities::begin;

  /// Gives the device the rows, weights and flags of a simulation.
  void finish() override;

 private:
  RunExec exec_;
  VisibilityArrays caller_;
  bool is_sink_ = false;
};

}  // namespace fringekit::detail
