#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <memory>
#include <utility>

#include "fringekit/model/visibility_arrays.hpp"
#include "job_arrays.hpp"

// Visibilities on their way to and from Python, as a dict of a header's fields and of arrays.

namespace fringekit::python {

/// The apparent centre of each time, by the two parts of its Julian date.
using Centres = std::map<std::pair<double, double>, ApparentCentre>;

/// Visibilities for Python, which the library fills.
struct OwnVisibilities final : VisibilitySink {
  void begin(const VisibilityHeader& header) override;
  void write(const VisibilityBlock<float>& block) override { values->write(block); }
  void write(const VisibilityBlock<double>& block) override { values->write(block); }
  void finish() override {}

  /// Takes `centres` from the rows. A file needs them, and they follow the conventions of whoever made the rows.
  void keep_centres();

  /// Needs the GIL. The arrays share the memory of `values`.
  nanobind::dict to_python() const;

  std::shared_ptr<detail::ArrayVisibilities> values;
  Centres centres;
};

/// Needs the GIL.
CallerVisibilities from_python(const nanobind::dict& fields);

}  // namespace fringekit::python
