#include "kernels.hpp"

#include "bindings.hpp"

namespace fringekit::python {
namespace {

template <class Real>
void bind_precision(nanobind::module_ module) {
  bind_gridder<Real>(module);
  bind_sources<Real>(module);
  bind_correlator<Real>(module);
  bind_beam_cube<Real>(module);
  bind_random<Real>(module);
}

}  // namespace

void bind_kernels(nanobind::module_& module) {
  bind_precision<float>(module.def_submodule("single"));
  bind_precision<double>(module.def_submodule("double"));
}

}  // namespace fringekit::python
