#pragma once

#include <functional>

#include "io/sky/collector.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail::sky {

/// Reads the present line of `file` into `collector`, or returns false and does nothing if the line would give a
/// warning or change how later lines are read. Several threads call it at once, each with its own two arguments.
using RowReader = std::function<bool(const TextFile& file, Collector& collector)>;

/// Reads the remaining lines of `file`, several pieces at a time, with the same sources, warnings and errors as if it
/// read them in turn. For each line that `read_row` declines it moves `file` there and calls `read_other_line`.
/// `read_row` must use a line's number only for its errors and for `Collector::note`.
void read_in_pieces(TextFile& file, Collector& collector, const RowReader& read_row,
                    const std::function<void()>& read_other_line = {});

}  // namespace fringekit::detail::sky
