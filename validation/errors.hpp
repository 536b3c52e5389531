#pragma once

// Measures of error. Each is NaN, and so fails any comparison, if a value is NaN or the sizes differ.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <vector>

namespace fringekit::test {

/// |got - expected| / |expected| in the L2 norm.
template <class T>
double relative_l2_error(const std::vector<T>& got, const std::vector<T>& expected) {
  if (got.size() != expected.size()) return std::numeric_limits<double>::quiet_NaN();
  double difference = 0;
  double size = 0;
  for (std::size_t k = 0; k < got.size(); ++k) {
    difference += std::norm(got[k] - expected[k]);
    size += std::norm(expected[k]);
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

/// max |got - expected| / max |expected|.
template <class T>
double relative_max_error(const std::vector<T>& got, const std::vector<T>& expected) {
  if (got.size() != expected.size()) return std::numeric_limits<double>::quiet_NaN();
  double difference = 0;
  double size = 0;
  for (std::size_t k = 0; k < got.size(); ++k) {
    const double error = std::abs(got[k] - expected[k]);
    if (std::isnan(error)) return error;
    difference = std::max(difference, error);
    size = std::max<double>(size, std::abs(expected[k]));
  }
  return difference == 0 ? 0 : difference / size;
}

}  // namespace fringekit::test
