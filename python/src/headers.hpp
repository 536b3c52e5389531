#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "fringekit/model/visibilities.hpp"

// A VisibilityHeader as a dict of plain values, which Python can change and pickle. Call these with the GIL.

namespace fringekit::python {

nanobind::dict to_dict(const VisibilityHeader& header);

/// A key that is absent keeps its default. Raises TypeError or ValueError, with the key's name.
VisibilityHeader to_header(const nanobind::dict& fields);

/// A file's text need not be UTF-8.
nanobind::str to_text(const std::string& bytes);

}  // namespace fringekit::python
