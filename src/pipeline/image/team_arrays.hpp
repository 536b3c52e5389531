#pragma once

// Arrays on the device pass between ranks through the host, a piece at a time.

#include <span>
#include <vector>

#include "fringekit/stream/ranks.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

inline constexpr Index exchanged_bytes = 1 << 20;

template <class T, class Exchange>
void exchange_in_pieces(const RunExec& exec, const Ranks& ranks, T* first, std::size_t count,
                        const Exchange& exchange) {
  if (ranks.count() == 1) return;
  constexpr std::size_t most = exchanged_bytes / sizeof(T);
  for (std::size_t done = 0; done < count; done += most) {
    std::vector<T> piece = download(exec, first + done, static_cast<Index>(std::min(most, count - done)));
    exchange(std::span(piece));
    copy_to_device(exec, piece.data(), std::ssize(piece), first + done);
    exec.fence();
  }
}

/// Replaces a dense array by its sum over the ranks.
template <class View>
void sum_over(const RunExec& exec, const Ranks& ranks, const View& array) {
  exchange_in_pieces(exec, ranks, array.data(), array.size(), [&](auto piece) { ranks.sum(piece); });
}

/// Gives every rank the first rank's dense array.
template <class View>
void broadcast_to(const RunExec& exec, const Ranks& ranks, const View& array) {
  exchange_in_pieces(exec, ranks, array.data(), array.size(),
                     [&](auto piece) { ranks.broadcast(std::as_writable_bytes(piece)); });
}

}  // namespace fringekit::detail
