// Takes the place of this folder's other files in a build without casacore.

#include "fringekit/core/error.hpp"
#include "io/visibilities/visibility_file.hpp"
#include "io/visibilities/visibility_writer.hpp"

namespace fringekit::detail {
namespace {

[[noreturn]] void refuse(const std::filesystem::path& path) {
  throw InputError(path.string() + ": Measurement Sets need a build with -DFRINGEKIT_CASACORE=ON");
}

}  // namespace

std::shared_ptr<VisibilityFile> open_measurement_set(const std::filesystem::path& path, FileAccess /*access*/) {
  refuse(path);
}

std::unique_ptr<VisibilityWriter> make_measurement_set_writer(const std::string& name) { refuse(name); }

}  // namespace fringekit::detail
