#include "model/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

bool lists_memory(const std::string& list) { return ("," + list + ",").find(",memory,") != std::string::npos; }

/// Each line of the file is NUMBER:CONTROLLERS:PATH, and version 2 lists no controllers.
std::optional<fs::path> group_of(const fs::path& process, bool version_2) {
  std::ifstream in(process / "cgroup");
  for (std::string number, list, path;
       std::getline(in, number, ':') && std::getline(in, list, ':') && std::getline(in, path);) {
    if (version_2 ? list.empty() : lists_memory(list)) return path;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> cgroup_memory_bytes(const fs::path& process) {
  std::optional<std::int64_t> least;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, top_group, mount_point, type, options;
    fields >> skipped >> skipped >> skipped >> top_group >> mount_point;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    const bool version_2 = type == "cgroup2";
    if (!version_2 && !(type == "cgroup" && lists_memory(options))) continue;
    const std::optional<fs::path> group = group_of(process, version_2);
    if (!group) continue;

    // A container's mount shows only the groups below its own.
    fs::path folder = mount_point;
    for (const fs::path& name : "." / group->lexically_relative(top_group)) {
      if (name == "..") break;
      folder /= name;
      // Without a limit, version 2 has the word "max" and version 1 a huge number.
      std::int64_t bytes = 0;
      if (std::ifstream(folder / (version_2 ? "memory.max" : "memory.limit_in_bytes")) >> bytes) {
        least = std::min(bytes, least.value_or(bytes));
      }
    }
  }
  return least;
}

std::int64_t spare_memory_bytes() {
  const std::int64_t machine = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::min(machine, cgroup_memory_bytes().value_or(machine)) / 5 * 4;
}

}  // namespace fringekit::detail
