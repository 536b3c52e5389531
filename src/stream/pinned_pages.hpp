#pragma once

#include <vector>

#include "core/device.hpp"

namespace fringekit::detail {

/// Locks a vector's storage in the host's memory, so that a GPU copies to and from it several times as fast.
/// Until it is unpinned, the vector must live and keep that storage.
class PinnedPages {
 public:
  PinnedPages() = default;
  ~PinnedPages() { unpin(); }
  PinnedPages(const PinnedPages&) = delete;
  PinnedPages& operator=(const PinnedPages&) = delete;

  /// Locks all of the vector's capacity, the first time that it holds enough to repay that.
  template <class T>
  void pin_once(std::vector<T>& values) {
    if (tried_ || values.size() * sizeof(T) < (1U << 20)) return;
    tried_ = true;
    if (pin_pages(values.data(), values.capacity() * sizeof(T))) first_ = values.data();
  }

  void unpin() {
    if (first_ != nullptr) unpin_pages(first_);
    first_ = nullptr;
    tried_ = false;
  }

 private:
  bool tried_ = false;
  void* first_ = nullptr;
};

/// Gives a vector its full capacity, on pages that are quick to fault in and to lock.
template <class T>
void reserve_pages(std::vector<T>& values, Index count) {
  values.reserve(count);
  prefer_large_pages(values.data(), count * sizeof(T));
}

}  // namespace fringekit::detail
