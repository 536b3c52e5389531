#pragma once

// The two whole observations, as an OSKAR user's files.

#include <filesystem>

namespace fringekit::perf {

enum class ObservationKind { dishes, aperture };

/// Writes `oskar.ini`, its telescope folder and its sky into `folder`.
void write_observation(ObservationKind kind, const std::filesystem::path& folder);

/// The relative L2 error of some of the file's samples, against a direct sum in double.
double sampled_error(ObservationKind kind, const std::filesystem::path& uvh5);

}  // namespace fringekit::perf
