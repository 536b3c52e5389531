#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// What is done with a model's visibilities.
enum class ColumnMode { write, add, subtract };

/// A column of an existing file, which takes a model's visibilities. Nothing in the file changes before `begin`.
class ModelColumn {
 public:
  virtual ~ModelColumn() = default;

  /// The fields and windows to be predicted, for their headers and rows. Their samples cannot be read before `begin`.
  virtual const VisibilitySet& visibilities() const = 0;

  /// The rows, counted through the parts in order, that an earlier run or this one has finished.
  virtual std::int64_t rows_done() const = 0;

  virtual void begin() = 0;

  /// Takes the next rows, with all their channels. Only the block's `range` and `vis` are read.
  virtual void write(std::size_t part, const VisibilityBlock<float>& block) = 0;
  virtual void write(std::size_t part, const VisibilityBlock<double>& block) = 0;

  /// Without it the column stays marked as unfinished.
  virtual void finish() = 0;

  /// The frame of the values that the model is to join, which is `unknown` where they do not state one.
  /// It is empty if there are none, so that the model may stay in its own frame.
  virtual std::optional<PolarisationFrame> frame_to_match() const { return std::nullopt; }

  /// Comes before `begin`, with the frame of the samples that will be written.
  virtual void set_frame(PolarisationFrame /*frame*/) {}
};

}  // namespace fringekit
