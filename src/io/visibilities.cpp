#include "fringekit/io/visibilities.hpp"

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "fringekit/io/uvh5.hpp"
#include "io/text/fields.hpp"

namespace fringekit {

VisibilitySet open_visibilities(const std::filesystem::path& path, const std::string& column) {
  VisibilitySet set{{}, "DATA", {"DATA"}};
  set.parts.push_back(open_uvh5(path));
  if (!column.empty() && column != set.column) {
    throw InputError(fmt::format("{}: has no column {}; it has DATA", path.string(), column));
  }
  return set;
}

std::unique_ptr<VisibilitySink> create_visibilities(const std::filesystem::path& path, bool overwrite) {
  if (detail::lower_case(path.string()).ends_with(".uvh5")) return create_uvh5(path, overwrite);
  throw InputError(fmt::format("the output '{}' must end in .uvh5, the format that is written", path.string()));
}

}  // namespace fringekit
