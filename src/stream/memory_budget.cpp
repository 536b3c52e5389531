#include "stream/memory_budget.hpp"

#include <algorithm>
#include <cmath>

#include "core/backends.hpp"
#include "core/message.hpp"
#include "model/host_limits.hpp"

namespace fringekit::detail {
namespace {

constexpr Index gibibyte = Index{1} << 30;
constexpr Index usual_host_bytes = 2 * gibibyte;

Index on_host(const MemoryUse& use) { return is_host<Kokkos::DefaultExecutionSpace> ? use.total() : use.host; }

}  // namespace

MemoryBudget::MemoryBudget(Index limit_bytes, std::optional<Index> free_on_device, int tasks)
    : limit_bytes_(limit_bytes), spare_on_host_(spare_memory_bytes()), tasks_(tasks) {
  if (free_on_device) spare_on_device_ = *free_on_device / 10 * 9;
}

std::string MemoryBudget::passed_limit(const MemoryUse& use) const {
  const auto text = [](Index bytes) { return memory_text(static_cast<double>(bytes)); };
  if (on_host(use) > spare_on_host_) return message("this machine can spare ", text(spare_on_host_));
  if (spare_on_device_ && use.device > *spare_on_device_) {
    return message("the device has ", text(*spare_on_device_), " free");
  }
  if (limit_bytes_ != 0 && use.total() > limit_bytes_) return message("the memory limit is ", text(limit_bytes_));
  return {};
}

Index MemoryBudget::largest(Index least, Index most, const std::function<MemoryUse(Index)>& use_of) const {
  const Index host_bytes = std::max(usual_host_bytes, on_host(use_of(least)) + gibibyte);
  const auto suits = [&](const MemoryUse& use) {
    const bool is_modest =
        on_host(use) <= host_bytes && (!spare_on_device_ || use.device <= *spare_on_device_ / tasks_);
    return (limit_bytes_ != 0 || is_modest) && passed_limit(use).empty();
  };
  if (most <= least || suits(use_of(most))) return std::max(least, most);
  for (Index too_large = most; too_large - least > 1;) {
    const Index middle = (least + too_large) / 2;
    (suits(use_of(middle)) ? least : too_large) = middle;
  }
  return least;
}

Index MemoryBudget::nominal_bytes() const { return limit_bytes_ != 0 ? limit_bytes_ : usual_host_bytes; }

std::string memory_text(double bytes) {
  if (bytes < 0x1p20) return message(static_cast<Index>(bytes), " B");
  return bytes < 0x1p34 ? message(std::ceil(bytes / 0x1p20), " MiB") : message(std::ceil(bytes / 0x1p30), " GiB");
}

}  // namespace fringekit::detail
