#include "stream/caller_arrays.hpp"

#include "core/message.hpp"
#include "model/noise_weights.hpp"

namespace fringekit::detail {
namespace {

/// Moves numbers between a block and its place in the caller's array. Complex samples go as pairs of reals, since the
/// caller's need not be aligned as Kokkos's are.
template <class Whole, class Part>
struct MoveBlock {
  Whole* whole;  ///< At the block's first number.
  Part* block;
  Index whole_stride;
  Index block_stride;
  bool to_block;
  ColumnMode mode;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    Whole& stored = whole[item / block_stride * whole_stride + item % block_stride];
    if (to_block) {
      block[item] = static_cast<Part>(stored);
    } else if (mode == ColumnMode::write) {
      stored = static_cast<Whole>(block[item]);
    } else {
      const double sign = mode == ColumnMode::subtract ? -1 : 1;
      stored = static_cast<Whole>(static_cast<double>(stored) + sign * static_cast<double>(block[item]));
    }
  }
};

/// `numbers` is how many of them make one value.
template <class Whole, class Part>
void move_block(const RunExec& exec, const VisibilityHeader& header, const BlockPlace& place, Index numbers,
                Whole* whole, Part* block, bool to_block, ColumnMode mode = ColumnMode::write) {
  const Index cell = numbers * place.correlations, stride = cell * std::ssize(header.frequency_hz);
  Kokkos::parallel_for("fringekit::stream::move_block", Range<RunExec>(exec, 0, numbers * place.values()),
                       MoveBlock<Whole, Part>{whole + place.range.first_row * stride + place.range.first_channel * cell,
                                              block, stride, numbers * place.row_values(), to_block, mode});
}

template <class Real>
void move_samples(const RunExec& exec, const VisibilityArrays& arrays, const DeviceBlock<Real>& block, bool to_block,
                  ColumnMode mode) {
  Real* const reals = reinterpret_cast<Real*>(block.vis.data());
  const auto move = [&](auto* whole) { move_block(exec, arrays.header, block.place, 2, whole, reals, to_block, mode); };
  arrays.vis.index() == 0 ? move(reinterpret_cast<float*>(std::get<0>(arrays.vis)))
                          : move(reinterpret_cast<double*>(std::get<1>(arrays.vis)));
}

struct SetNoiseWeights {
  const double* roots;  ///< (antenna, channel).
  const std::int32_t* antenna1;
  const std::int32_t* antenna2;
  Index channels;
  Index correlations;
  float* weight;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index row = item / correlations / channels, channel = item / correlations % channels;
    weight[item] =
        static_cast<float>(roots[antenna1[row] * channels + channel] * roots[antenna2[row] * channels + channel]);
  }
};

/// Calls `copy(from, count, to)` for each array of the rows.
template <class Copy>
void copy_rows(const VisibilityArrays& from, const VisibilityArrays& to, const Copy& copy) {
  const Index rows = from.header.rows;
  copy(from.uvw_m, 3 * rows, to.uvw_m);
  copy(from.time, 2 * rows, to.time);
  copy(from.integration_s, rows, to.integration_s);
  copy(from.antenna1, rows, to.antenna1);
  copy(from.antenna2, rows, to.antenna2);
}

}  // namespace

CallerArrays::CallerArrays(const RunExec& exec, const VisibilityArrays& arrays, ColumnMode mode, const Ranks& ranks)
    : ArrayVisibilities(arrays, mode), exec_(exec), caller_(arrays) {
  require(ranks.count() == 1, "arrays belong to one rank; leave RunOptions::ranks as it is, or use a source or a sink");
  if (arrays.location == ArrayLocation::host) {
    // On a GPU, queued work of the caller's may still be writing them.
    exec_.fence();
    return;
  }
  allocate_rows();
  copy_rows(caller_, this->arrays(),
            [&](const auto* from, Index count, auto* to) { copy_to_host(exec, from, count, to); });
  exec_.fence();
}

template <class Real>
void CallerArrays::fill(const DeviceBlock<Real>& block) const {
  move_samples(exec_, caller_, block, true, ColumnMode::write);
  if (block.weight.size() > 0) move_block(exec_, header(), block.place, 1, caller_.weight, block.weight.data(), true);
  if (block.flagged.size() > 0)
    move_block(exec_, header(), block.place, 1, caller_.flagged, block.flagged.data(), true);
}

template <class Real>
void CallerArrays::store(const DeviceBlock<Real>& block) const {
  move_samples(exec_, caller_, block, false, mode());
}

void CallerArrays::begin(const VisibilityHeader& header) {
  ArrayVisibilities::begin(header);
  is_sink_ = true;
  if (caller_.location == ArrayLocation::host) return;
  arrays().weight = nullptr;
  arrays().flagged = nullptr;
  if (header.has_flags) allocate_flags();
}

void CallerArrays::finish() {
  if (!is_sink_ || caller_.location == ArrayLocation::host) return;
  copy_rows(arrays(), caller_,
            [&](const auto* from, Index count, auto* to) { copy_to_device(exec_, from, count, to); });
  const auto count = static_cast<Index>(values());
  if (header().has_flags) {
    copy_to_device(exec_, arrays().flagged, count, caller_.flagged);
  } else if (caller_.flagged != nullptr) {
    clear_cells(exec_, caller_.flagged, count);
  }
  const NoiseWeights noise(header());
  const Index channels = std::ssize(header().frequency_hz);
  std::vector<double> roots(header().telescope.antennas.size() * channels);
  for (Index k = 0; k < std::ssize(roots); ++k) roots[k] = noise.root(k / channels, k % channels);
  const StagedArray<double> on_device(exec_, "noise_roots", std::move(roots));
  Kokkos::parallel_for("fringekit::stream::set_weights",
                       Range<RunExec>(exec_, 0, caller_.weight != nullptr ? count : 0),
                       SetNoiseWeights{on_device.device(), caller_.antenna1, caller_.antenna2, channels,
                                       std::ssize(header().correlations), caller_.weight});
  exec_.fence();
}

template void CallerArrays::fill(const DeviceBlock<float>&) const;
template void CallerArrays::fill(const DeviceBlock<double>&) const;
template void CallerArrays::store(const DeviceBlock<float>&) const;
template void CallerArrays::store(const DeviceBlock<double>&) const;

}  // namespace fringekit::detail
