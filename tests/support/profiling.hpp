#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::test {

/// Records launches, and the Views that fringekit allocates, until the end of the scope. Kokkos's own scratch is left
/// out.
class ProfilingLog {
 public:
  ProfilingLog() {
    current = &record_;
    Kokkos::Tools::Experimental::set_allocate_data_callback(allocated);
    Kokkos::Tools::Experimental::set_deallocate_data_callback(freed);
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(launched);
    Kokkos::Tools::Experimental::set_begin_deep_copy_callback(copied);
    record_ = Record{.header_bytes = reported_header_bytes()};
  }

  ~ProfilingLog() {
    Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);
    Kokkos::Tools::Experimental::set_deallocate_data_callback(nullptr);
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(nullptr);
    Kokkos::Tools::Experimental::set_begin_deep_copy_callback(nullptr);
  }

  ProfilingLog(const ProfilingLog&) = delete;
  ProfilingLog& operator=(const ProfilingLog&) = delete;

  /// Freed or not.
  std::int64_t bytes_allocated() const { return record_.total; }
  std::int64_t peak_bytes() const { return record_.peak; }
  /// Copied to anywhere but the Views that were recorded, and so to the host.
  std::int64_t bytes_copied_out() const { return record_.copied_out; }
  const std::vector<std::string>& kernels() const { return record_.kernels; }

 private:
  struct Record {
    std::intptr_t header_bytes = 0;
    std::map<const void*, std::int64_t> live{};
    std::int64_t total = 0;
    std::int64_t held = 0;
    std::int64_t peak = 0;
    std::int64_t copied_out = 0;
    std::vector<std::string> kernels{};
  };

  /// Some versions of Kokkos report an allocation from its header, and others from its first value.
  std::intptr_t reported_header_bytes() const {
    const Kokkos::View<char*, Kokkos::HostSpace> probe(
        Kokkos::view_alloc(Kokkos::WithoutInitializing, "fringekit::probe"), 1);
    return bytes_between(record_.live.begin()->first, probe.data());
  }

  static std::intptr_t bytes_between(const void* from, const void* to) {
    return reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from);
  }

  static void allocated(Kokkos::Tools::SpaceHandle, const char* label, const void* address, std::uint64_t bytes) {
    if (!std::string_view(label).starts_with("fringekit::")) return;
    const auto size = static_cast<std::int64_t>(bytes);
    current->live[address] = size;
    current->total += size;
    current->held += size;
    current->peak = std::max(current->peak, current->held);
  }

  static void freed(Kokkos::Tools::SpaceHandle, const char*, const void* address, std::uint64_t) {
    current->held -= current->live[address];
    current->live.erase(address);
  }

  static void copied(Kokkos::Tools::SpaceHandle, const char*, const void* to, Kokkos::Tools::SpaceHandle, const char*,
                     const void*, std::uint64_t bytes) {
    // The bounds are exact, since the heap may put a host array right beside a View.
    const auto holds = [&](const auto& view) {
      const std::intptr_t offset = bytes_between(view.first, to) - current->header_bytes;
      return offset >= 0 && offset < view.second;
    };
    if (std::ranges::none_of(current->live, holds)) current->copied_out += static_cast<std::int64_t>(bytes);
  }

  static void launched(const char* label, std::uint32_t, std::uint64_t*) { current->kernels.emplace_back(label); }

  static inline Record* current = nullptr;
  mutable Record record_;
};

}  // namespace fringekit::test
