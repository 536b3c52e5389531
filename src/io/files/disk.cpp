#include "io/files/disk.hpp"

#include "io/files/descriptor.hpp"

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

void sync_entry(const fs::path& path) {
  const Descriptor entry(path, O_RDONLY);
  // EINVAL comes from a file system that has no way to sync, as some have none for folders.
  if (fsync(entry.number()) != 0 && errno != EINVAL) throw std::system_error(errno, std::generic_category());
}

}  // namespace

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
