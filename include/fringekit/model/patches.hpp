#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fringekit/model/sky.hpp"

namespace fringekit {

/// As in DP3, a source that is in no patch is a patch of its own.
inline const std::string& patch_of(const Source& source) { return source.patch.empty() ? source.name : source.patch; }

/// Whether a list such as "A", "A,B*" or "[A,B]" names the patch. Its names may have a shell's wildcards.
bool lists_patch(std::string_view list, const std::string& patch);

/// Keeps the sources whose patch is in one of `lists`, in their order; all of them if there are no lists.
/// Throws InputError for a name that fits no source.
void select_patches(Sky& sky, const std::vector<std::string>& lists);

}  // namespace fringekit
