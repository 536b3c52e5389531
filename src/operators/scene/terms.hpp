#pragma once

// The ways in which the beams enter the sum over sources.

#include "operators/scene/beam_evaluator.hpp"
#include "operators/scene/factored_sums.hpp"
#include "operators/scene/placed_sky.hpp"

namespace fringekit::detail {

/// One channel's Jones terms and fluxes, as the correlator takes them.
template <class Real>
struct JonesJob {
  BeamEvaluator<Real> evaluator;
  SkyChunk<Real> chunk;
  const double* antenna_uvw_m;  ///< (antenna, 3) in the polar frame; null for the beams without a phase.
  Index channel;
  Index elements;
  Complex<Real>* jones;  ///< (antenna, source, element).
  Real* stokes_jy;       ///< (source, 4); may be null.
};

template <class Real>
void queue_jones_terms(const RunExec& exec, const JonesJob<Real>& job);

/// The Jones terms and fluxes of several channels, laid out as `FactoredSumJob::terms`.
template <class Real>
struct FactoredTermsJob {
  BeamEvaluator<Real> evaluator;
  SkyChunk<Real> chunk;
  const double* antenna_uvw_m;  ///< (antenna, 3) in the polar frame.
  IndexRun channels;
  Real* spectra;  ///< Scratch for one number for each of those and each source.
  FactoredTerms<Real>* terms;
};

template <class Real>
void queue_factored_terms(const RunExec& exec, const FactoredTermsJob<Real>& job);

/// The sky as the one beam passes it, laid out as `ChannelSumJob::brightness`.
template <class Real>
struct BrightnessJob {
  BeamEvaluator<Real> evaluator;
  SkyChunk<Real> chunk;
  IndexRun channels;
  Index stokes_count;
  Real* brightness;
};

template <class Real>
void queue_brightness(const RunExec& exec, const BrightnessJob<Real>& job);

}  // namespace fringekit::detail
