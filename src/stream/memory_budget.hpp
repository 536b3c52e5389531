#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace fringekit::detail {

/// Bytes on the host, and in the memory that kernels use, which on a CPU is the host's too.
struct MemoryUse {
  std::int64_t host = 0;
  std::int64_t device = 0;

  std::int64_t total() const { return host + device; }
  MemoryUse operator+(const MemoryUse& other) const { return {host + other.host, device + other.device}; }
  MemoryUse operator*(std::int64_t count) const { return {host * count, device * count}; }
};

/// Knows how much memory a run may take, and so chooses the size of its blocks.
class MemoryBudget {
 public:
  /// `limit_bytes` is `RunOptions::max_memory_bytes`. `free_on_device` is empty on a CPU, and while a GPU has not been
  /// started. The node's `tasks` may all be using this device.
  MemoryBudget(std::int64_t limit_bytes, std::optional<std::int64_t> free_on_device, int tasks);

  /// The limit that `use` passes, in words such as "the device has 3 GiB free". Empty if it fits.
  std::string passed_limit(const MemoryUse& use) const;

  /// The largest size from `least` to `most` that the run should take. The memory must not fall as the size grows.
  std::int64_t largest(std::int64_t least, std::int64_t most,
                       const std::function<MemoryUse(std::int64_t size)>& use_of) const;

  /// The amount in proportion to which operators size their tables. It is the same on every machine.
  std::int64_t nominal_bytes() const;

 private:
  std::int64_t limit_bytes_;
  std::int64_t spare_on_host_;
  std::optional<std::int64_t> spare_on_device_;
  int tasks_;
};

/// Rounded up, so that a limit of that much is enough.
std::string memory_text(double bytes);

}  // namespace fringekit::detail
