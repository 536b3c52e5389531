#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "cli/commands.hpp"

// Python turns a call's keywords into the program's flags, so that one parser checks both.

namespace fringekit::python {

/// They are bytes, since the name of a file need not be UTF-8. Reading them needs no GIL.
using Arguments = std::vector<nanobind::bytes>;

template <class Command>
Command parse(const Arguments& arguments) {
  std::vector<const char*> words{"fringekit"};
  for (const nanobind::bytes& argument : arguments) words.push_back(PyBytes_AS_STRING(argument.ptr()));
  return std::get<Command>(cli::parse_arguments(static_cast<int>(words.size()), words.data()));
}

}  // namespace fringekit::python
