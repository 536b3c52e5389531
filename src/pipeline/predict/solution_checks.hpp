#pragma once

#include "fringekit/model/column.hpp"
#include "operators/solutions/directions.hpp"
#include "stream/row_summary.hpp"

namespace fringekit::detail {

/// Throws InputError unless the directions have solutions for the windows' samples. `column` is null on a rank that
/// does not read it. The solutions have passed `check_solutions`.
void check_predicted_solutions(const Solutions& solutions, const std::vector<DirectionEntries>& directions,
                               const std::vector<RowSummary>& windows, const ModelColumn* column);

}  // namespace fringekit::detail
