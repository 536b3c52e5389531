#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "io/visibilities/visibility_file.hpp"

// Other programs keep a column's record of its polarisation frame when they rewrite its values. So `predict` stores a
// fingerprint of the values beside a frame that is not the sky's.

namespace fringekit::detail {

/// Stands in place of a fingerprint, and matches none, once a model has joined values whose frame was in doubt.
inline constexpr const char* lost_fingerprint = "lost";

/// Gives all the samples of a row of the file, as they are stored.
using RowReader = std::function<std::vector<std::complex<float>>(std::int64_t row)>;

/// Of a few rows of each part. It is stored in files, and so must never change.
std::string fingerprint_of(const std::vector<VisibilityFile::Part>& parts, const RowReader& read);

/// What a finished column is to record, given its frame and the fingerprint that it has so far.
std::string final_fingerprint(const std::string& frame, const std::string& recorded,
                              const std::function<std::string()>& compute);

std::string doubted_frame_text(const VisibilityFile& file, const std::string& column);

}  // namespace fringekit::detail
