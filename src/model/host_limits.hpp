#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace fringekit::detail {

/// The least memory limit of a process's control group and of those above it, in either version of cgroups.
/// `process` is its folder in /proc.
std::optional<std::int64_t> cgroup_memory_bytes(const std::filesystem::path& process = "/proc/self");

/// Likewise, how many cores' time the groups allow.
std::optional<double> cgroup_cores(const std::filesystem::path& process = "/proc/self");

/// The most that Linux can be built for.
inline constexpr int most_cores = 8192;

/// For each of `most_cores`, 1 if this thread may run there, or else 0.
std::vector<int> allowed_cores();
void allow_cores(const std::vector<int>& allowed);

/// How many cores the container or the batch job has on this node, however this process is bound among them.
int cpuset_cores();

/// Four fifths of what the machine, the container or the batch job has, which leaves the rest to everything else.
std::int64_t spare_memory_bytes();

}  // namespace fringekit::detail
