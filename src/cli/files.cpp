#include "cli/files.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <map>
#include <utility>

#include "fringekit/core/error.hpp"

namespace fringekit::cli {

void require_distinct(const std::vector<std::filesystem::path>& paths) {
  std::map<std::pair<dev_t, ino_t>, std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) continue;
    const auto [earlier, is_new] = seen.try_emplace({status.st_dev, status.st_ino}, path);
    if (is_new) continue;
    throw InputError(fmt::format("{}: is given twice, also as {}", path.string(), earlier->second.string()));
  }
}

void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace fringekit::cli
