#pragma once

#include <string>
#include <vector>

#include "fringekit/model/telescope.hpp"

// What is known of a telescope beyond what its files say, or where they are known to say it wrongly.

namespace fringekit::detail {

/// Whose vocabulary a file's mounts are in.
enum class FileOrigin { fringekit, pyuvdata, other };

/// Whether pyuvdata takes the x feed to point east in a file of this telescope that does not describe its feeds.
bool has_x_east(const std::string& telescope);

/// Sets the antennas' mounts from their names in a file. An empty name stands for the known mount of the telescope, or
/// else for `unnamed`. Returns whether the antennas always look at the zenith.
bool take_mounts(const std::vector<std::string>& names, FileOrigin origin, Mount unnamed, Telescope& telescope);

/// A row that only keeps the antennas' numbers apart lies at the Earth's centre, and is not placed.
inline bool is_placed(const Vector3& itrf_m) { return itrf_m != Vector3{}; }

/// The mean position of the antennas that are placed.
Vector3 mean_position(const std::vector<Antenna>& antennas);

/// Brings to the surface the centre of an array that spans continents, if it lies deep in the Earth.
void lift_centre(Telescope& telescope);

}  // namespace fringekit::detail
