#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fringekit/model/column.hpp"
#include "fringekit/model/image_model.hpp"
#include "fringekit/model/prediction.hpp"
#include "fringekit/model/sky.hpp"
#include "fringekit/model/visibility_arrays.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "fringekit/pipeline/simulate.hpp"

namespace fringekit {

struct PredictionSummary {
  std::int64_t rows = 0;  ///< That this run did, on all ranks.
  RunTimes times;
  SkyShares sky{};  ///< For images that are degridded, only `tolerance` and `refined` are set.
};

/// Gives `column` the visibilities of the rows that it has yet to take, in every field and window, from `begin` to
/// `finish`. Throws InputError before `begin` if it cannot run. The column is used on another thread meanwhile.
/// The model is turned to the column's `frame_to_match`.
/// Of several ranks, the first gives the column, and the others null: they get their rows from it.
PredictionSummary predict(const Sky& sky, ModelColumn* column, const SkyPredictionSettings& settings = {},
                          const RunOptions& options = {});

/// The same by degridding or, with `settings.instrument`, from the pixels as point sources. The model need not be
/// centred on a field.
PredictionSummary predict(const ImageModel& model, ModelColumn* column, const ImagePredictionSettings& settings = {},
                          const RunOptions& options = {});

/// Writes the model to arrays on the host or the device, adds it to them or subtracts it. Writing sets their header's
/// polarisation frame; otherwise the model is turned to that frame.
PredictionSummary predict(const Sky& sky, VisibilityArrays& arrays, ColumnMode mode,
                          const SkyPredictionSettings& settings = {}, const RunOptions& options = {});
PredictionSummary predict(const ImageModel& model, VisibilityArrays& arrays, ColumnMode mode,
                          const ImagePredictionSettings& settings = {}, const RunOptions& options = {});

inline PredictionSummary predict(const Sky& sky, ModelColumn& column, const SkyPredictionSettings& settings = {},
                                 const RunOptions& options = {}) {
  return predict(sky, &column, settings, options);
}

inline PredictionSummary predict(const ImageModel& model, ModelColumn& column,
                                 const ImagePredictionSettings& settings = {}, const RunOptions& options = {}) {
  return predict(model, &column, settings, options);
}

}  // namespace fringekit
