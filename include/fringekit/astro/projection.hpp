#pragma once

#include <array>

#include "fringekit/model/geometry.hpp"
#include "fringekit/model/sky.hpp"

namespace fringekit {

Vector3 unit_vector(const Direction& direction);

/// The inverse, for a vector of any length. The right ascension lies in [0, 2 pi).
Direction direction_along(const Vector3& vector);

/// (l, m, n): l points east and m north. n is negative more than 90 degrees from `centre`.
Vector3 direction_cosines(const Direction& direction, const Direction& centre);

/// (a, b, c) of the envelope exp(-(a u^2 + 2 b u v + c v^2)), with u and v in wavelengths; zeros for a point.
/// A shape with `north_at_source` is projected from `direction` to the (l, m) plane; any other lies in it already.
std::array<double, 3> gaussian_coefficients(const Ellipse& shape, const Direction& direction, const Direction& centre);

}  // namespace fringekit
