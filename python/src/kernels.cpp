#include "bindings.hpp"

namespace fringekit::python {

void bind_kernels(nanobind::module_& /*module*/) {}

}  // namespace fringekit::python
