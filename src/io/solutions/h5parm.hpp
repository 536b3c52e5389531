#pragma once

#include <optional>

#include "fringekit/model/solutions.hpp"
#include "io/hdf5/file.hpp"

// The parts of an H5parm. A solset is a group at the root, and its soltabs are the groups in it that have values.

namespace fringekit::detail::h5parm {

std::vector<std::string> solsets_of(const hdf5::File& file);
std::vector<std::string> soltabs_of(const hdf5::File& file, const std::string& solset);

/// The TITLE that a soltab of this kind is given.
std::string title_of(SolutionKind kind);

/// Empty for a soltab that holds no gains, or gains that cannot be applied.
std::optional<SolutionKind> kind_titled(const std::string& title);

/// `group` is such as "sol000/phase000". The result has yet to pass `check_solutions`.
SolutionTable read_soltab(const hdf5::File& file, const std::string& group, SolutionKind kind);

}  // namespace fringekit::detail::h5parm
