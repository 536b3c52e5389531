#pragma once

#include <nanobind/nanobind.h>

// Each kernel is bound twice, in the submodules `single` and `double`.

namespace fringekit::python {

template <class Real>
void bind_gridder(nanobind::module_& kernels);

template <class Real>
void bind_sources(nanobind::module_& kernels);

template <class Real>
void bind_correlator(nanobind::module_& kernels);

template <class Real>
void bind_beam_cube(nanobind::module_& kernels);

template <class Real>
void bind_random(nanobind::module_& kernels);

}  // namespace fringekit::python
