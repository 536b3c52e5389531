#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <filesystem>
#include <string_view>

#include "bindings.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit::python {
namespace {

namespace nb = nanobind;

/// A message may quote a file's name or content, which need not be UTF-8.
void set_error(PyObject* type, std::string_view message) {
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
  PyErr_SetObject(type, text.ptr());
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (message.find(": cannot be written") != std::string_view::npos) return set_error(PyExc_OSError, message);
    set_error(dynamic_cast<const InputError*>(&error) != nullptr ? PyExc_ValueError : PyExc_RuntimeError, message);
  } catch (const std::filesystem::filesystem_error& error) {
    set_error(PyExc_OSError, error.what());
  }
}

nb::dict describe_build() {
  const BuildInfo build = build_info();
  nb::dict fields;
  fields["version"] = build.version;
  fields["kokkos_version"] = build.kokkos_version;
  fields["backend"] = build.backend;
  fields["threads"] = build.threads;
  fields["options"] = build.options;
  return fields;
}

}  // namespace
}  // namespace fringekit::python

NB_MODULE(_core, module) {
  using namespace fringekit::python;
  // Plans and arrays may outlive the interpreter, as those of a daemon thread do.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(translate);
  module.def("build_info", describe_build);
  bind_jobs(module);
  bind_visibilities(module);
  bind_kernels(module);
}
