#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

namespace fringekit::test {

/// Follows the Views that fringekit allocates, until the end of the scope. Kokkos's own scratch is left out.
class Allocations {
 public:
  Allocations() {
    live_.clear();
    held_ = peak_ = 0;
    Kokkos::Tools::Experimental::set_allocate_data_callback(allocated);
    Kokkos::Tools::Experimental::set_deallocate_data_callback(freed);
  }
  ~Allocations() {
    Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);
    Kokkos::Tools::Experimental::set_deallocate_data_callback(nullptr);
  }
  Allocations(const Allocations&) = delete;
  Allocations& operator=(const Allocations&) = delete;

  std::int64_t peak_bytes() const { return peak_; }

 private:
  static void allocated(Kokkos_Profiling_SpaceHandle, const char* label, const void* address, std::uint64_t bytes) {
    if (!std::string_view(label).starts_with("fringekit::")) return;
    held_ += live_[address] = static_cast<std::int64_t>(bytes);
    peak_ = std::max(peak_, held_);
  }

  static void freed(Kokkos_Profiling_SpaceHandle, const char*, const void* address, std::uint64_t) {
    held_ -= live_[address];
    live_.erase(address);
  }

  static inline std::map<const void*, std::int64_t> live_;
  static inline std::int64_t held_ = 0;
  static inline std::int64_t peak_ = 0;
};

}  // namespace fringekit::test
