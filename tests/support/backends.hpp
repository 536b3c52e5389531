#pragma once

#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "core/backends.hpp"

namespace fringekit::test {

template <class R, class E>
struct Backend {
  using Real = R;
  using Exec = E;

  static std::string name() { return std::string(E::name()) + (std::is_same_v<R, float> ? "_float" : "_double"); }
};

template <class Placeholder, class... Rest>
using TypesAfterFirst = testing::Types<Rest...>;

#define FRINGEKIT_LIST_BACKEND(Real, Exec) , Backend<Real, Exec>

/// Both precisions in every compiled execution space, for TYPED_TEST_SUITE.
using Backends = TypesAfterFirst < void FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_LIST_BACKEND)
> ;

template <class... Each, class Body>
void for_each_of(testing::Types<Each...>, const Body& body) {
  const auto traced = [&](auto backend) {
    SCOPED_TRACE(backend.name());
    body(backend);
  };
  (traced(Each{}), ...);
}

/// Calls `body(Backend<Real, Exec>{})` for each of `Backends`.
template <class Body>
void for_each_backend(const Body& body) {
  for_each_of(Backends{}, body);
}

template <class Real>
constexpr double by_precision(double for_float, double for_double) {
  return std::is_same_v<Real, float> ? for_float : for_double;
}

}  // namespace fringekit::test
