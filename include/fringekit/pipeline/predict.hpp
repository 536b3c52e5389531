#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fringekit/model/beam.hpp"
#include "fringekit/model/column.hpp"
#include "fringekit/model/image_model.hpp"
#include "fringekit/model/sky.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

struct SkyPredictionSettings {
  bool smearing = false;  ///< Over each channel's width and each row's integration.
  /// Leaves out sources below the horizon, in each field whose own centre is above it throughout.
  bool horizon = true;
  std::vector<Beam> beams;  ///< As in a Simulation. Without one the feeds do not turn, and x is north.
  /// If not empty, one for each of the file's antennas: their `type` and `feed_angle_rad` replace the file's.
  std::vector<Antenna> antennas;
};

struct ImagePredictionSettings {
  /// Of the relative L2 error against the direct sum. The default is 1e-5 in single precision and 1e-10 in double.
  std::optional<double> tolerance;
};

struct PredictionSummary {
  std::int64_t rows = 0;  ///< That this run did, on all ranks.
  double computing_s = 0;
  double file_s = 0;  ///< Reading and writing, which go on beside the computing.
};

/// Gives `column` the visibilities of the rows that it has yet to take, in every field and window, from `begin` to
/// `finish`. Throws InputError before `begin` if it cannot run. The column is used on another thread meanwhile.
/// Of several ranks, the first gives the column, and the others null: they get their rows from it.
PredictionSummary predict(const Sky& sky, ModelColumn* column, const SkyPredictionSettings& settings = {},
                          const RunOptions& options = {});

/// The same by degridding, with no beam, smearing or horizon. The model need not be centred on a field.
PredictionSummary predict(const ImageModel& model, ModelColumn* column, const ImagePredictionSettings& settings = {},
                          const RunOptions& options = {});

inline PredictionSummary predict(const Sky& sky, ModelColumn& column, const SkyPredictionSettings& settings = {},
                                 const RunOptions& options = {}) {
  return predict(sky, &column, settings, options);
}

inline PredictionSummary predict(const ImageModel& model, ModelColumn& column,
                                 const ImagePredictionSettings& settings = {}, const RunOptions& options = {}) {
  return predict(model, &column, settings, options);
}

}  // namespace fringekit
