#include "stream/file_thread.hpp"

#include <utility>

#include "model/host_limits.hpp"

namespace fringekit::detail {

FileThread::Ticket FileThread::post(std::function<void()> task) {
  if (!beside_) return run_here(task);
  // Each task waits for the one before it, and lets go of it, or the whole chain would be kept.
  last_ = std::async(std::launch::async, [this, before = last_, task = std::move(task)]() mutable {
    wait(std::exchange(before, {}));
    // OpenMP may have bound the caller to one core, and a new thread would share that.
    allow_cores(cores_);
    task();
  });
  return last_;
}

FileThread::Ticket FileThread::run_here(const std::function<void()>& task) {
  drain();
  task();
  return {};
}

void FileThread::drained_after(const std::function<void()>& work) const {
  try {
    work();
  } catch (...) {
    drain();
    throw;
  }
  drain();
}

}  // namespace fringekit::detail
