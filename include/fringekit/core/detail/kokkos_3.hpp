#pragma once

// Gives Kokkos 3.4, which Debian 12 has and the scripts build, the parts of a current Kokkos that fringekit uses.
// This file and cmake/DebianKokkos.cmake go together when 3.4 is dropped.

#include <Kokkos_Core.hpp>

#if KOKKOS_VERSION < 30700

#include <cmath>
#include <type_traits>

#define KOKKOS_IF_ON_DEVICE(code) \
  {}
#define FRINGEKIT_KOKKOS_3_UNWRAP(...) __VA_ARGS__
#define KOKKOS_IF_ON_HOST(code) \
  { FRINGEKIT_KOKKOS_3_UNWRAP code }

namespace Kokkos {

// NOLINTBEGIN(misc-unused-using-decls)
using std::atan2;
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
using std::pow;
using std::sin;
using std::sqrt;
// NOLINTEND(misc-unused-using-decls)

template <class T>
void atomic_max(T* target, T value) {
  atomic_fetch_max(target, value);
}

struct InitializationSettings : InitArguments {
  void set_num_threads(int count) { num_threads = count; }
  void set_disable_warnings(bool disable) { disable_warnings = disable; }
};

}  // namespace Kokkos

namespace fringekit {

/// Its threads join their parts of a sum through volatile references.
template <class Sum, std::enable_if_t<std::is_class_v<Sum> && std::is_volatile_v<Sum>, int> = 0>
void operator+=(Sum& total, const Sum& part) {
  const_cast<std::remove_cv_t<Sum>&>(total) += const_cast<const std::remove_cv_t<Sum>&>(part);
}

namespace detail {

using fringekit::operator+=;  // NOLINT(misc-unused-using-decls)

#ifdef KOKKOS_ENABLE_OPENMP
/// It leaves out the work of any thread that OMP_DYNAMIC lets OpenMP withhold.
inline const bool teams_are_whole = (omp_set_dynamic(0), true);
#endif

}  // namespace detail
}  // namespace fringekit

namespace KokkosBlas {

template <class A, class B, class C>
void gemm(const char transpose_a[], const char transpose_b[], typename A::const_value_type& alpha, const A& a,
          const B& b, typename C::const_value_type& beta, const C& c);

template <class Exec, class A, class B, class C>
void gemm(const Exec&, const char transpose_a[], const char transpose_b[], typename A::const_value_type& alpha,
          const A& a, const B& b, typename C::const_value_type& beta, const C& c) {
  gemm(transpose_a, transpose_b, alpha, a, b, beta, c);
}

}  // namespace KokkosBlas

#endif
