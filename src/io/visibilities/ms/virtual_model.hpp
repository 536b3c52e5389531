#pragma once

#include <set>
#include <vector>

#include "io/visibilities/ms/update.hpp"

// CASA can keep a recipe for a field's model, and then computes that in place of reading MODEL_DATA.
// The failures of these functions need `translated`.

namespace fringekit::detail::ms {

std::set<int> virtual_model_fields(const Table& main);

/// `update` is that of the main table.
void remove_virtual_models(const Table& main, const Update& update, const std::vector<int>& fields);

}  // namespace fringekit::detail::ms
