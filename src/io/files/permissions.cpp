#include "io/files/permissions.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <vector>

namespace fringekit::detail {
namespace {

/// Returns whether `to` has the list of `from`, which may be none.
bool copy_list(const char* name, const std::filesystem::path& from, const std::filesystem::path& to) {
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = getxattr(from.c_str(), name, list.data(), list.size());
  if (size > 0) return setxattr(to.c_str(), name, list.data(), size, 0) == 0;
  removexattr(to.c_str(), name);
  return true;
}

}  // namespace

void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to) {
  struct stat earlier {};
  if (stat(from.c_str(), &earlier) != 0) return;
  const bool has_group = chown(to.c_str(), earlier.st_uid, earlier.st_gid) == 0 ||
                         chown(to.c_str(), static_cast<uid_t>(-1), earlier.st_gid) == 0;
  if (S_ISDIR(earlier.st_mode)) copy_list("system.posix_acl_default", from, to);
  const bool has_list = copy_list("system.posix_acl_access", from, to);
  mode_t mode = earlier.st_mode & (S_ISDIR(earlier.st_mode) ? ALLPERMS : ACCESSPERMS);
  if (!has_group || !has_list) mode &= ~static_cast<mode_t>(S_IRWXG) | (mode & S_IRWXO) << 3;
  // This fails only on a file system without permissions.
  chmod(to.c_str(), mode);
}

}  // namespace fringekit::detail
