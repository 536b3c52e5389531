#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// Whether a command can work on every field at once, as `--field all` asks. One that can must be told which to
/// change. One that cannot takes the first, and its result names that field.
enum class AllFields { refused, allowed };

/// The places in `set.parts` that the flags --field and --window choose, as they were typed.
/// Throws an InputError, without the file's name, if they choose nothing or if several fields are left to choose from.
std::vector<std::size_t> choose_parts(const VisibilitySet& set, const std::optional<std::string>& field,
                                      const std::optional<std::string>& window, AllFields all_fields);

/// Its number, and its name if it has one.
std::string field_label(const VisibilityHeader& header);

}  // namespace fringekit::detail
