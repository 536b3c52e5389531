#include "fringekit/core/detail/checks.hpp"

namespace fringekit::detail {
namespace {

template <class Extents>
std::string shape_text(const Extents& extents) {
  std::string text;
  for (const Index extent : extents) {
    text += (text.empty() ? "(" : ", ") + (extent == any_extent ? "any" : std::to_string(extent));
  }
  return text + ")";
}

}  // namespace

void throw_shape_error(const char* name, const std::vector<Index>& actual, std::initializer_list<Index> expected) {
  throw ShapeError(std::string(name) + " has shape " + shape_text(actual) + "; expected " + shape_text(expected));
}

}  // namespace fringekit::detail
