#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fringekit/pipeline/runtime.hpp"

// Work that ranks share. All call the operations below in the same order, inside `collectively`, and on one thread at a
// time. Each starts by asking whether any rank has failed, and a rank that fails answers the next such question, so
// none is left waiting. For a lone rank they do nothing.

namespace fringekit::detail {

using Bytes = std::span<std::byte>;
using Buffers = std::vector<Bytes>;

template <class T>
Bytes bytes_of(std::vector<T>& values) {
  return std::as_writable_bytes(std::span(values));
}

/// If `work` throws on any rank, this throws the lowest such rank's error on all. It may be nested.
void collectively(const Ranks& ranks, const std::function<void()>& work);

/// Waits for all ranks, and throws if one has failed.
void agree(const Ranks& ranks);

/// Element by element, with the result on every rank.
void sum(const Ranks& ranks, std::span<std::int64_t> values);
void sum(const Ranks& ranks, std::span<float> values);
void sum(const Ranks& ranks, std::span<double> values);
std::int64_t maximum(const Ranks& ranks, std::int64_t value);

/// From the first rank. The text may have any length on the others, but bytes have the same.
void broadcast(const Ranks& ranks, Bytes bytes);
void broadcast(const Ranks& ranks, std::string& text);

/// The first `leaders` ranks lead, and rank r follows r % leaders. A leader takes each of its followers' `own` buffers
/// in turn: `place` says where to, with the same sizes, and `taken` is then told. Either may throw.
void collect(const Ranks& ranks, int leaders, const Buffers& own, const std::function<Buffers(int rank)>& place,
             const std::function<void(int rank)>& taken);

/// The other way: each follower's `own` buffers are filled from what `prepare` gives for it on its leader.
void deal(const Ranks& ranks, int leaders, const Buffers& own, const std::function<Buffers(int rank)>& prepare);

/// How to start a task that calls these: on a thread of its own, if MPI allows that.
std::launch launch_policy(const Ranks& ranks);

/// Keeps MPI running for the program, if a launcher started it as one of several ranks.
/// Throws InputError if one did and MPI cannot join them, since each would then do all the work.
class Launch {
 public:
  Launch();
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
};

/// Those of the living Launch, or else this process alone.
const Ranks& launched_ranks();

/// How a process shares its node with the launcher's other tasks.
struct NodeShare {
  int tasks = 1;
  double cores = 1;  ///< A core that n tasks may run on counts 1 / n.
};

/// As the ranks of the living Launch found it, or else as far as the launcher's variables tell.
NodeShare node_share();

/// Which builds can share work, for `--version`.
extern const bool built_with_mpi;

/// MPI's own operations, which know nothing of failure.
class Communicator {
 public:
  enum class Number { int64, float32, float64 };

  virtual ~Communicator() = default;

  /// Waits without spinning, since another thread may be computing on the same core.
  virtual std::int64_t minimum(std::int64_t value) = 0;
  virtual void sum(Bytes values, Number number) = 0;
  virtual void broadcast(Bytes bytes, int from) = 0;
  virtual void send(Bytes bytes, int to) = 0;
  /// With `idle`, the sender may be long in coming, and the wait does not spin.
  virtual void receive(Bytes bytes, int from, bool idle) = 0;
  virtual bool allows_threads() const = 0;

  /// Null for a lone rank.
  static Communicator* of(const Ranks& ranks) { return ranks.count_ > 1 ? ranks.communicator_.get() : nullptr; }
  static Ranks make_ranks(std::shared_ptr<Communicator> communicator, int rank, int count);
};

/// Starts MPI and gives all its ranks, or this process alone if MPI cannot start; `stop_mpi` ends it.
Ranks start_mpi();
void stop_mpi();

/// Replaces each count by its sum over the started ranks of this node, and gives their number.
int sum_over_node(std::span<int> counts);

}  // namespace fringekit::detail
