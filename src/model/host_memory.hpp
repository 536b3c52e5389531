#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace fringekit::detail {

/// The least memory limit of a process's control group and of those above it, in either version of cgroups.
/// `process` is its folder in /proc.
std::optional<std::int64_t> cgroup_memory_bytes(const std::filesystem::path& process = "/proc/self");

/// Four fifths of what the machine, the container or the batch job has, which leaves the rest to everything else.
std::int64_t spare_memory_bytes();

}  // namespace fringekit::detail
