#pragma once

#include "arrays.hpp"

// Python describes a source by (l, m) and by its widths and angle. These give the library's forms, for one call.

namespace fringekit::python {

/// A source beyond the horizon gets an n that is not a number.
Coordinates<> lmn_of(Call& call, const Tensor& lm, Index sources);

/// Empty if there are no shapes.
Coordinates<> gaussian_abc_of(Call& call, const OptionalTensor& shape_rad, Index sources);

}  // namespace fringekit::python
