#include "io/files/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "model/host_limits.hpp"

namespace fringekit::detail {

std::int64_t rows_in_chunk(std::int64_t row_bytes) { return std::max<std::int64_t>((1 << 19) / row_bytes, 1); }

void in_parallel(std::int64_t rows, std::int64_t chunk_rows,
                 const std::function<void(std::int64_t, std::int64_t)>& task, const std::function<void()>& meanwhile) {
  // Eight threads use all the bandwidth of the memory, and one with less than two chunks is not worth starting.
  static const auto most_threads = static_cast<std::int64_t>(std::min(cgroup_cores().value_or(most_cores), 8.0));
  std::int64_t threads = std::min(most_threads, rows / chunk_rows / 2);
  if (threads > 1) threads = std::min<std::int64_t>(threads, std::ranges::count(allowed_cores(), 1));

  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    for (std::int64_t first = next.fetch_add(chunk_rows); first < rows; first = next.fetch_add(chunk_rows)) {
      task(first, std::min(chunk_rows, rows - first));
    }
  };
  // With no launch policy, a thread that the system refuses leaves its share to the others.
  std::vector<std::future<void>> others;
  while (std::ssize(others) + 1 < threads) others.push_back(std::async(work));
  if (meanwhile) meanwhile();
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace fringekit::detail
