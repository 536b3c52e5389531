#pragma once

#include "operators/predictors/correlations.hpp"
#include "operators/predictors/sky_predictor.hpp"
#include "stream/staged_array.hpp"

// What the predictors share on the device.

namespace fringekit::detail {

using PredictExec = Kokkos::DefaultExecutionSpace;

/// The rows of a block that keep the device busy, and that a stopped run does not mind doing again.
inline Index best_block_rows(Index channels, Index sources, Index terms_per_block) {
  constexpr bool on_host = is_host<PredictExec>;
  constexpr Index samples = Index{1} << (on_host ? 16 : 21);
  // With fewer, the spectra take longer than the sum.
  constexpr Index fewest = on_host ? 128 : 1024;
  const Index by_terms = (on_host ? 1 : 512) * terms_per_block / std::max<Index>(sources, 1);
  return std::clamp<Index>(std::min(samples, by_terms) / channels, fewest, Index{1} << (on_host ? 13 : 18));
}

/// Adds four numbers for each (row, channel) of a run of channels, or just the first, to the block's correlations.
template <class Real>
struct MixSamples {
  const Complex<Real>* terms;  ///< (row, channel of the run, `count`).
  Index count;
  const Complex<Real>* mixtures;  ///< (correlation, 4), from the first that counts.
  Index correlations;
  Index first_channel;
  Index run_channels;
  Index channels;
  Complex<Real>* vis;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index sample = item / run_channels * channels + first_channel + item % run_channels;
    for (Index k = 0; k < correlations; ++k) {
      Complex<Real> sum = vis[sample * correlations + k];
      for (Index term = 0; term < count; ++term) sum += mixtures[4 * k + term] * terms[item * count + term];
      vis[sample * correlations + k] = sum;
    }
  }
};

/// A block's samples on the device, with the file's own correlations.
template <class Real>
class DeviceBlock {
 public:
  DeviceBlock() = default;

  template <class MixtureOf>
  DeviceBlock(const PredictExec& exec, const VisibilityHeader& header, Index rows, const MixtureOf& mixture_of)
      : exec_(exec),
        channels_(std::ssize(header.frequency_hz)),
        correlations_(std::ssize(header.correlations)),
        vis_(allocate<Complex<Real>*>(exec, "fringekit::predict::vis", rows * channels_ * correlations_)) {
    std::vector<Complex<Real>> mixtures;
    for (const Correlation correlation : header.correlations) {
      for (const std::complex<double>& weight : mixture_of(correlation)) {
        mixtures.emplace_back(static_cast<Real>(weight.real()), static_cast<Real>(weight.imag()));
      }
    }
    mixtures_ = {exec, "mixtures", std::move(mixtures)};
  }

  static Index row_bytes(const VisibilityHeader& header) {
    return std::ssize(header.frequency_hz) * std::ssize(header.correlations) * Index{sizeof(Complex<Real>)};
  }

  void clear() const { Kokkos::deep_copy(exec_, vis_, Complex<Real>()); }

  /// `terms` is (row, channel of the run, count), and takes the mixtures' weights from `first_weight` on.
  void add(const Complex<Real>* terms, Index rows, Index first_channel, Index run_channels, Index count = 4,
           Index first_weight = 0) const {
    Kokkos::parallel_for("fringekit::predict::mix_samples", Range<PredictExec>(exec_, 0, rows * run_channels),
                         MixSamples<Real>{terms, count, mixtures_.device(first_weight), correlations_, first_channel,
                                          run_channels, channels_, vis_.data()});
  }

  /// Waits for the device.
  void copy_to(std::span<std::complex<Real>> vis) const {
    // As reals, because the two complex types differ in alignment.
    const std::size_t reals = 2 * vis.size();
    Kokkos::deep_copy(
        exec_, Kokkos::View<Real*, Kokkos::LayoutRight, Kokkos::HostSpace>(reinterpret_cast<Real*>(vis.data()), reals),
        Array<const Real*>(reinterpret_cast<const Real*>(vis_.data()), reals));
    exec_.fence();
  }

 private:
  PredictExec exec_;
  Index channels_ = 0;
  Index correlations_ = 0;
  Array<Complex<Real>*> vis_;
  StagedArray<Complex<Real>> mixtures_;
};

}  // namespace fringekit::detail
