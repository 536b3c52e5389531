#pragma once

#include <nanobind/nanobind.h>

// The parts of the module fringekit._core.

namespace fringekit::python {

void bind_jobs(nanobind::module_& module);
void bind_visibilities(nanobind::module_& module);
void bind_kernels(nanobind::module_& module);

}  // namespace fringekit::python
