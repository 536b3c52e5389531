#pragma once

#include <functional>
#include <vector>

#include "cli/commands.hpp"
#include "fringekit/model/column.hpp"
#include "fringekit/pipeline/image.hpp"

// The commands for a Host that keeps visibilities and images in memory. They work on one rank.

namespace fringekit::cli {

/// Simulates one field into `sink`. The command names no output.
void run(const SimulateCommand& command, VisibilitySink& sink);

/// Images `windows`, or the command's files if there are none, into `sink`. An output whose name is empty goes there
/// alone, and the others are written too. With `windows`, the command's `visibilities` only name them in messages.
ImageResult run(const ImageCommand& command, const std::vector<VisibilitySource*>& windows, ImageSink& sink);

/// Predicts into the column of one window, which `make_column` gives for the command's mode and polarisation frame.
/// The command's `visibilities` only names it.
void run(const PredictCommand& command, const std::function<ModelColumn&(ColumnMode, PolarisationFrame)>& make_column);

}  // namespace fringekit::cli
