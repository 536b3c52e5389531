#include "model/host_limits.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& list, const std::string& controller) {
  return ("," + list + ",").find("," + controller + ",") != std::string::npos;
}

/// Each line of the file is NUMBER:CONTROLLERS:PATH, and version 2 lists no controllers.
std::optional<fs::path> group_of(const fs::path& process, const std::string& controller, bool version_2) {
  std::ifstream in(process / "cgroup");
  for (std::string number, list, path;
       std::getline(in, number, ':') && std::getline(in, list, ':') && std::getline(in, path);) {
    if (version_2 ? list.empty() : lists(list, controller)) return path;
  }
  return std::nullopt;
}

/// The least that `read(folder, version_2)` finds for a process's group and for those above it.
template <class Limit, class Read>
std::optional<Limit> least_limit(const fs::path& process, const std::string& controller, const Read& read) {
  std::optional<Limit> least;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, top_group, mount_point, type, options;
    fields >> skipped >> skipped >> skipped >> top_group >> mount_point;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    const bool version_2 = type == "cgroup2";
    if (!version_2 && !(type == "cgroup" && lists(options, controller))) continue;
    const std::optional<fs::path> group = group_of(process, controller, version_2);
    if (!group) continue;

    // A container's mount shows only the groups below its own.
    fs::path folder = mount_point;
    for (const fs::path& name : "." / group->lexically_relative(top_group)) {
      if (name == "..") break;
      folder /= name;
      if (const std::optional<Limit> limit = read(folder, version_2)) least = std::min(*limit, least.value_or(*limit));
    }
  }
  return least;
}

}  // namespace

std::optional<std::int64_t> cgroup_memory_bytes(const fs::path& process) {
  return least_limit<std::int64_t>(process, "memory", [](const fs::path& group, bool version_2) {
    // Without a limit, version 2 has the word "max" and version 1 a huge number.
    std::int64_t bytes = 0;
    std::ifstream in(group / (version_2 ? "memory.max" : "memory.limit_in_bytes"));
    return in >> bytes ? std::optional(bytes) : std::nullopt;
  });
}

std::optional<double> cgroup_cores(const fs::path& process) {
  return least_limit<double>(process, "cpu", [](const fs::path& group, bool version_2) {
    // Without a limit, the quota is the word "max" in version 2 and -1 in version 1.
    double quota = 0, period = 0;
    if (version_2) {
      std::ifstream(group / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
  });
}

std::vector<int> allowed_cores() {
  std::vector<int> allowed(most_cores);
  std::vector<cpu_set_t> mask(most_cores / CPU_SETSIZE);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  sched_getaffinity(0, bytes, mask.data());
  for (int core = 0; core < most_cores; ++core) allowed[core] = CPU_ISSET_S(core, bytes, mask.data());
  return allowed;
}

void allow_cores(const std::vector<int>& allowed) {
  std::vector<cpu_set_t> mask(most_cores / CPU_SETSIZE);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (int core = 0; core < most_cores; ++core) {
    if (allowed[core] != 0) CPU_SET_S(core, bytes, mask.data());
  }
  sched_setaffinity(0, bytes, mask.data());
}

int cpuset_cores() {
  // Linux grants a thread that asks for every core just those of its cpuset.
  std::ptrdiff_t count = 0;
  std::thread([&count] {
    allow_cores(std::vector<int>(most_cores, 1));
    count = std::ranges::count(allowed_cores(), 1);
  }).join();
  return static_cast<int>(count);
}

std::int64_t spare_memory_bytes() {
  const std::int64_t machine = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::min(machine, cgroup_memory_bytes().value_or(machine)) / 5 * 4;
}

}  // namespace fringekit::detail
