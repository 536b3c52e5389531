#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "fringekit/model/image_model.hpp"
#include "fringekit/model/prediction.hpp"
#include "fringekit/model/visibilities.hpp"
#include "operators/predictors/instrument_errors.hpp"
#include "stream/row_summary.hpp"

// The ways to predict a block. Their constructors allocate nothing, and no Kokkos shows here.

namespace fringekit::detail {

/// What a part's blocks take, host and device together.
struct BlockCosts {
  std::int64_t fixed_bytes = 0;
  std::int64_t row_bytes = 0;
  std::int64_t best_rows = 1;  ///< More would be no faster.
};

template <class Real>
class BlockPredictor {
 public:
  virtual ~BlockPredictor() = default;

  /// Throws InputError if the part cannot be predicted. `memory_bytes` is the run's limit.
  virtual BlockCosts plan(const RowSummary& part, std::int64_t memory_bytes) const = 0;

  /// Allocates for blocks of up to `rows` rows of the part, which outlives them.
  virtual void start(const RowSummary& part, std::int64_t rows, std::int64_t memory_bytes) = 0;

  /// Sets `vis`, which is (row, channel, correlation), for rows whose uvw are finite.
  virtual void predict(std::span<const VisibilityRow> rows, std::span<std::complex<Real>> vis) = 0;
};

/// For a tracked field without a beam: the fast way.
template <class Real>
std::unique_ptr<BlockPredictor<Real>> make_sky_predictor(const Sky& sky, const SkyPredictionSettings& settings);

/// For beams, gains and drift scans, where the sky changes from one time to the next.
template <class Real>
std::unique_ptr<BlockPredictor<Real>> make_beam_predictor(const Sky& sky, const SkyPredictionSettings& settings,
                                                          InstrumentErrors errors);

template <class Real>
std::unique_ptr<BlockPredictor<Real>> make_image_predictor(const ImageModel& model, double tolerance);

}  // namespace fringekit::detail
