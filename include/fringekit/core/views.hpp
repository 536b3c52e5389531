#pragma once

#include <type_traits>

#include "fringekit/core/types.hpp"

namespace fringekit {

template <class T>
concept ExecutionSpace = Kokkos::is_execution_space<T>::value;

/// A C-order array in the memory of `Exec`. A caller's own memory is wrapped with `Array<T**, Exec>(pointer, n, m)`.
template <class Data, class Exec = Kokkos::DefaultExecutionSpace>
using Array = Kokkos::View<Data, Kokkos::LayoutRight, typename Exec::memory_space>;

namespace detail {

template <class From, class To>
using KeepConst = std::conditional_t<std::is_const_v<From>, const To, To>;

template <class Real>
using ComplexElement = KeepConst<Real, Complex<std::remove_const_t<Real>>>;

}  // namespace detail

// In the aliases that take `Real`, `const float` or `const double` gives the read-only form.

/// (item, 3): uvw, xyz or lmn. Coordinates are double in both precisions.
template <class Exec = Kokkos::DefaultExecutionSpace>
using Coordinates = Array<const double**, Exec>;

/// (channel), in Hz.
template <class Exec = Kokkos::DefaultExecutionSpace>
using Frequencies = Array<const double*, Exec>;

/// (source, 4): I, Q, U, V in Jy.
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using Stokes = Array<Real**, Exec>;

/// (l, m, frequency, correlation).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using BeamCube = Array<detail::ComplexElement<Real>****, Exec>;

/// (station, source).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using ScalarJones = Array<detail::ComplexElement<Real>**, Exec>;

/// (station, source, 2, 2).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using MatrixJones = Array<detail::ComplexElement<Real>****, Exec>;

/// (sample).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using ScalarVisibilities = Array<detail::ComplexElement<Real>*, Exec>;

/// (sample, 2, 2).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using MatrixVisibilities = Array<detail::ComplexElement<Real>***, Exec>;

/// (v, u).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using Grid = Array<detail::ComplexElement<Real>**, Exec>;

/// A C-order Kokkos::View of `Rank` dimensions that `Exec` can reach, whatever its traits and static extents.
template <class View, class Exec, int Rank>
concept ArrayView = Kokkos::is_view<View>::value && View::traits::dimension::rank ==
                    Rank&& std::is_same_v<typename View::array_layout, Kokkos::LayoutRight>&& static_cast<bool>(
                        Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible);

/// The same, of `Complex<float>` or `Complex<double>`.
template <class View, class Exec, int Rank>
concept ComplexView = ArrayView<View, Exec, Rank> &&
    (std::is_same_v<typename View::non_const_value_type, Complex<float>> ||
     std::is_same_v<typename View::non_const_value_type, Complex<double>>);

template <class View, class Exec>
concept BeamCubeView = ComplexView<View, Exec, 4>;

template <class View, class Exec>
concept JonesView = ComplexView<View, Exec, 2> || ComplexView<View, Exec, 4>;

template <class View, class Exec>
concept VisibilityView = ComplexView<View, Exec, 1> || ComplexView<View, Exec, 3>;

template <class View, class Exec>
concept GridView = ComplexView<View, Exec, 2>;

}  // namespace fringekit
