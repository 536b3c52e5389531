#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace fringekit {

namespace detail {
class Communicator;
}

/// The processes that share a run: this one alone, or those of `ranks_of` in fringekit/pipeline/mpi.hpp.
/// They all make the same call with the same inputs, and if it fails on one it throws that error on all.
///
/// All ranks call the operations below in the same order, inside `collectively`, and on one thread at a time. Each
/// operation first asks whether any rank has failed, and a rank that fails answers the next such question, so that no
/// rank is left waiting. For a lone rank they do nothing.
class Ranks {
 public:
  int rank() const { return rank_; }
  int count() const { return count_; }

  /// If `work` throws on any rank, this throws the lowest such rank's error on all. It may be nested.
  void collectively(const std::function<void()>& work) const;

  /// Waits for all ranks.
  void throw_if_any_failed() const;

  /// Replaces each value by its sum over the ranks.
  void sum(std::span<std::int64_t> values) const;
  void sum(std::span<float> values) const;
  void sum(std::span<double> values) const;

  std::int64_t maximum(std::int64_t value) const;

  /// Gives every rank the first rank's bytes, which must be equally many on all.
  void broadcast(std::span<std::byte> bytes) const;

  /// Gives every rank the first rank's text.
  void broadcast(std::string& text) const;

 private:
  friend class detail::Communicator;

  std::shared_ptr<detail::Communicator> communicator_;
  int rank_ = 0;
  int count_ = 1;
};

}  // namespace fringekit
