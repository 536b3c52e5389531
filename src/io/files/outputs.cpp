#include "fringekit/io/outputs.hpp"

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "io/files/staged_file.hpp"

namespace fringekit {
namespace {

namespace fs = std::filesystem;

/// Returns whether removing `output` would take `input` with it, or a link on the way to it.
bool holds(const fs::path& output, const fs::path& input) {
  std::error_code missing;
  fs::path walked;
  for (const fs::path& name : absolute(input)) {
    const fs::path entry = walked / name;
    // A path may enter the output and leave it again by "..", so only a link that it meets there counts.
    if (is_symlink(entry, missing) && (holds(output, walked) || holds(output, walked / read_symlink(entry, missing)))) {
      return true;
    }
    walked = canonical(entry, missing);
    if (missing) return false;
  }
  for (; walked.has_relative_path(); walked = walked.parent_path()) {
    if (equivalent(output, walked, missing)) return true;
  }
  return false;
}

}  // namespace

void require_no_input(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& removed : {output, restart_folder(output)}) {
    if (std::error_code missing; !exists(removed, missing)) continue;
    for (const fs::path& input : inputs) {
      // A link that leads round in a circle does not exist either.
      if (std::error_code missing; !exists(input, missing) || !holds(removed, input)) continue;
      throw InputError(
          fmt::format("{}: would replace the input {}; choose another output", output.string(), input.string()));
    }
  }
}

void require_room(const fs::path& output, double bytes) {
  std::error_code unknown;
  const fs::space_info disk = fs::space(detail::folder_of(output), unknown);
  const auto free_bytes = static_cast<double>(disk.available);
  // Some network and user-space file systems report no size at all.
  if (unknown || disk.capacity == 0 || bytes <= free_bytes) return;
  const bool large = bytes >= 0x1p34;
  const double unit = large ? 0x1p30 : 0x1p20;
  throw InputError(fmt::format("{0}: needs {1:.1f} {3}, but its disk has only {2:.1f} {3} free", output.string(),
                               bytes / unit, free_bytes / unit, large ? "GiB" : "MiB"));
}

fs::path restart_folder(const fs::path& output) { return detail::without_final_slash(output).string() + ".partial"; }

fs::path path_of_part(const fs::path& output, std::int64_t part, std::int64_t parts) {
  fs::path path = detail::without_final_slash(output);
  const std::string count = std::to_string(parts);
  return path.replace_extension(
      fmt::format(".part{:0{}}of{}{}", part + 1, count.size(), count, path.extension().string()));
}

}  // namespace fringekit
