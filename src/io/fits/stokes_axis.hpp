#pragma once

#include <string_view>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// What a plane of an image holds, with its value on FITS's STOKES axis.
struct StokesLabel {
  int code = 0;  ///< 0 for a cross hand, which has no real image.
  std::string_view name;
};

constexpr StokesLabel stokes_label(Correlation correlation) {
  using enum Correlation;
  switch (correlation) {
    case i:
      return {1, "Stokes I"};
    case q:
      return {2, "Stokes Q"};
    case u:
      return {3, "Stokes U"};
    case v:
      return {4, "Stokes V"};
    case rr:
      return {-1, "RR"};
    case ll:
      return {-2, "LL"};
    case xx:
      return {-5, "XX"};
    case yy:
      return {-6, "YY"};
    default:
      return {};
  }
}

}  // namespace fringekit::detail
