#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace fringekit::test {

/// Records allocations and launches through Kokkos's profiling hooks, until the end of the scope.
class ProfilingLog {
 public:
  ProfilingLog() {
    current = this;
    Kokkos::Tools::Experimental::set_allocate_data_callback(
        [](Kokkos::Tools::SpaceHandle, const char* label, const void*, std::uint64_t bytes) {
          current->allocations_.emplace_back(label, bytes);
        });
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(
        [](const char* label, std::uint32_t, std::uint64_t*) { current->kernels_.emplace_back(label); });
  }

  ~ProfilingLog() {
    Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(nullptr);
  }

  ProfilingLog(const ProfilingLog&) = delete;
  ProfilingLog& operator=(const ProfilingLog&) = delete;

  std::int64_t bytes_allocated(const std::string& label_prefix) const {
    std::int64_t total = 0;
    for (const auto& [label, bytes] : allocations_) total += label.starts_with(label_prefix) ? bytes : 0;
    return total;
  }

  const std::vector<std::string>& kernels() const { return kernels_; }

 private:
  static inline const ProfilingLog* current = nullptr;
  mutable std::vector<std::pair<std::string, std::int64_t>> allocations_;
  mutable std::vector<std::string> kernels_;
};

}  // namespace fringekit::test
