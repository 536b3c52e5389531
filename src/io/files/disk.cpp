#include "io/files/disk.hpp"

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/staged_file.hpp"

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

void sync_entry(const fs::path& path) {
  const Descriptor entry(path, O_RDONLY);
  // EINVAL comes from a file system that has no way to sync, as some have none for folders.
  if (fsync(entry.number()) != 0 && errno != EINVAL) throw std::system_error(errno, std::generic_category());
}

}  // namespace

void require_room(const fs::path& output, double bytes) {
  std::error_code unknown;
  const fs::space_info disk = fs::space(folder_of(output), unknown);
  const auto free_bytes = static_cast<double>(disk.available);
  // Some network and user-space file systems report no size at all.
  if (unknown || disk.capacity == 0 || bytes <= free_bytes) return;
  const bool large = bytes >= 0x1p34;
  const double unit = large ? 0x1p30 : 0x1p20;
  throw InputError(fmt::format("{0}: needs {1:.1f} {3}, but its disk has only {2:.1f} {3} free", output.string(),
                               bytes / unit, free_bytes / unit, large ? "GiB" : "MiB"));
}

void force_to_disk(const fs::path& path) {
  if (is_directory(path)) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) sync_entry(entry.path());
  }
  sync_entry(path);
}

void sync_folder(const fs::path& folder) {
  // A folder may take new files without letting its user open it.
  if (access(folder.c_str(), R_OK) == 0) sync_entry(folder);
}

}  // namespace fringekit::detail
