#pragma once

namespace fringekit::cli {

/// From now on a crash removes unfinished outputs. One inside casacore or HDF5 then ends the program with a line that
/// names the file; any other takes its usual course.
void handle_crashes();

}  // namespace fringekit::cli
