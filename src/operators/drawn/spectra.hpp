#pragma once

// A few images serve many channels: each holds the sources at one frequency, and a channel mixes them.

#include <span>

#include "operators/drawn/census.hpp"

namespace fringekit::detail {

/// Interpolates in the logarithm of the frequency, after dividing by a power law.
class SpectralFit {
 public:
  /// There are `nodes` from the lowest to the highest of `at_hz`, where the fit is wanted.
  SpectralFit(const std::vector<double>& at_hz, int nodes, double spectral_index);

  int nodes() const { return nodes_; }

  /// Those of the nodes, and then `at_hz`.
  const std::vector<double>& frequency_hz() const { return frequency_hz_; }

  /// (node, place in `at_hz`).
  const std::vector<double>& weights() const { return weights_; }

  /// Whether it gives `values`, which are at `frequency_hz`, to `tolerance` times the largest of them or of `floor`.
  /// The images have errors of their own, so it must not get there by cancelling large terms.
  bool follows(std::span<const StokesFlux> values, double tolerance, double floor = 0) const;

 private:
  int nodes_;
  std::vector<double> frequency_hz_;
  std::vector<double> weights_;
};

/// Neighbouring channels that mix the same images.
struct SpectralBand {
  IndexRun channels;
  IndexRun nodes;
  Index first_weight;  ///< From which they are (node, channel).
};

/// One way to cover the channels with bands.
struct Spectra {
  std::vector<SpectralBand> bands;
  std::vector<double> node_hz;
  std::vector<double> weights;

  IndexRange power_laws;  ///< These are known to be held.

  /// Any other source must follow each of these to `tolerance`.
  std::vector<SpectralFit> checks;
  double tolerance = 0;

  bool can_hold(const Source& source) const;
};

inline constexpr int most_spectral_nodes = 32;

/// The ways that hold the power laws of a class and its sample of other spectra, through the beams. Each channel has a
/// band of its own in the first.
std::vector<Spectra> ways_to_hold_spectra(const Sky& sky, const DrawingTask& task, const SkyCensus& census,
                                          SourceClass kind, double tolerance);

}  // namespace fringekit::detail
