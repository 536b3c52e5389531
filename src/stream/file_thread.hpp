#pragma once

#include <functional>
#include <future>
#include <vector>

#include "stream/cores.hpp"

namespace fringekit::detail {

/// Runs tasks one after another, beside the caller. HDF5, casacore and MPI each take one call at a time, so all of a
/// run's reading, writing and exchanging goes through one of these. Once a task has thrown, the later ones are skipped.
class FileThread {
 public:
  /// `get` waits for a task, and throws what that task or an earlier one threw.
  using Ticket = std::shared_future<void>;

  /// With `beside` false, `post` runs the task itself.
  explicit FileThread(bool beside) : beside_(beside), cores_(usable_cores()) {}

  Ticket post(std::function<void()> task);

  /// Waits for the earlier tasks, and runs this one on the caller's thread.
  Ticket run_here(const std::function<void()>& task);

  void drain() const { wait(last_); }

  /// An empty ticket needs no waiting.
  static void wait(const Ticket& ticket) {
    if (ticket.valid()) ticket.get();
  }

  /// Runs `work` and then drains, even if it throws, so that no task outlives what it refers to. What a task throws
  /// comes first, because the task may have heard of another rank's failure.
  void drained_after(const std::function<void()>& work) const;

 private:
  bool beside_;
  std::vector<int> cores_;
  Ticket last_;
};

}  // namespace fringekit::detail
