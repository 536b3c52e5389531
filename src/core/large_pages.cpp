#include <sys/mman.h>

#include <memory>

#include "core/backends.hpp"

namespace fringekit::detail {

void prefer_large_pages([[maybe_unused]] void* first, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  // Only whole pages are named, so no more memory is taken than was asked for. A refusal costs only speed.
  constexpr std::size_t page = std::size_t{2} << 20;
  if (std::align(page, page, first, bytes) != nullptr) madvise(first, bytes / page * page, MADV_HUGEPAGE);
#endif
}

}  // namespace fringekit::detail
