#pragma once

// Gives Debian 12's Kokkos 3.4, which is Serial only, the parts of a current Kokkos that fringekit uses.
// This file and cmake/DebianKokkos.cmake go together when 3.4 is dropped.

#include <Kokkos_Core.hpp>

#if KOKKOS_VERSION < 30700

#include <cmath>

#define KOKKOS_IF_ON_DEVICE(code) \
  {}
#define FRINGEKIT_KOKKOS_3_UNWRAP(...) __VA_ARGS__
#define KOKKOS_IF_ON_HOST(code) \
  { FRINGEKIT_KOKKOS_3_UNWRAP code }

namespace Kokkos {

// NOLINTBEGIN(misc-unused-using-decls)
using std::atan2;
using std::ceil;
using std::copysign;
using std::cos;
using std::exp;
using std::exp2;
using std::fabs;
using std::floor;
using std::fma;
using std::hypot;
using std::isfinite;
using std::log;
using std::log10;
using std::nearbyint;
using std::pow;
using std::rint;
using std::round;
using std::sin;
using std::sqrt;
// NOLINTEND(misc-unused-using-decls)

template <class T>
void atomic_inc(T* target) {
  atomic_increment(target);
}

template <class T>
void atomic_max(T* target, T value) {
  atomic_fetch_max(target, value);
}

}  // namespace Kokkos

namespace KokkosBlas {

template <class A, class B, class C>
void gemm(const char transpose_a[], const char transpose_b[], typename A::const_value_type& alpha, const A& a,
          const B& b, typename C::const_value_type& beta, const C& c);

template <class A, class B, class C>
void gemm(const Kokkos::Serial&, const char transpose_a[], const char transpose_b[],
          typename A::const_value_type& alpha, const A& a, const B& b, typename C::const_value_type& beta, const C& c) {
  gemm(transpose_a, transpose_b, alpha, a, b, beta, c);
}

}  // namespace KokkosBlas

#endif
