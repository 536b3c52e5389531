#pragma once

#include "stream/row_summary.hpp"

// Whether a model suits the rows that it is to be predicted for. Each throws InputError if not.

namespace fringekit::detail {

/// A phase shift leaves the data's smearing about the old centre until they are averaged, but the model's is about the
/// new one. `header` is the file's own, which still has the old centre as its pointing.
void check_smearing_centre(const VisibilityHeader& header, const SkyPredictionSettings& settings);

/// Each source needs a place, a shape and a flux that `largest_jy` bounds in every window, and it must be clear whether
/// the horizon hides it. Counts, in warnings, the sources that the horizon or the edge of a beam cube leaves out.
void check_predicted_sky(const Sky& sky, const std::vector<RowSummary>& parts, const SkyPredictionSettings& settings,
                         double largest_jy);

/// The model must be of these fields and frequencies, and its pixels placed well enough for the longest baseline.
void check_predicted_images(const ImageModel& model, const std::vector<RowSummary>& parts,
                            const ImagePredictionSettings& settings, double tolerance);

}  // namespace fringekit::detail
