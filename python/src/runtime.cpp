// The handler of warnings is a static variable of an inline function, which this module shares with shared libraries.
#pragma GCC visibility push(default)
#include "fringekit/core/error.hpp"
#pragma GCC visibility pop

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "fringekit/core/interrupt.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "runtime.hpp"

namespace fringekit::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds poll_interval{50};

struct Task {
  std::function<void()> work;
  bool done = false;
  bool stopping = false;
  std::exception_ptr failure{};
  std::vector<std::string> warnings{};
};

/// The library's thread and its queue. One mutex guards the queue and the state of every task.
class Worker {
 public:
  /// False in the child of a fork, which has this object but not its thread.
  bool is_in_this_process() const { return getpid() == process_; }

  /// Returns null if the thread has been told to end.
  std::shared_ptr<Task> submit(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (ending_) return nullptr;
    queue_.push_back(std::make_shared<Task>(Task{std::move(work)}));
    submitted_.notify_one();
    return queue_.back();
  }

  /// Returns whether the task is done, after one interval at most.
  bool wait_for(const Task& task) {
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, poll_interval, [&] { return task.done; });
  }

  void stop_and_wait(const std::shared_ptr<Task>& task) {
    std::unique_lock lock(mutex_);
    task->stopping = true;
    if (std::erase(queue_, task) == 0) finished_.wait(lock, [&] { return task->done; });
  }

  std::vector<std::string> warnings_after(const Task& task, std::size_t known) {
    const std::lock_guard lock(mutex_);
    return {task.warnings.begin() + static_cast<std::ptrdiff_t>(known), task.warnings.end()};
  }

  bool is_stopping() {
    const std::lock_guard lock(mutex_);
    return ending_ || (current_ && current_->stopping);
  }

  void end() {
    {
      const std::lock_guard lock(mutex_);
      ending_ = true;
    }
    submitted_.notify_one();
    thread_.join();
  }

 private:
  static std::exception_ptr failure_of(const std::function<void()>& work) {
    try {
      work();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  /// A job repeats some of its checks, and so their warnings.
  void keep_warning(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (current_ && std::ranges::count(current_->warnings, message) == 0) current_->warnings.push_back(message);
  }

  void serve() {
    set_warning_handler([this](const std::string& message) { keep_warning(message); });
    const InterruptCheck interrupts(throw_if_stopping);
    std::optional<Runtime> runtime;
    const std::exception_ptr failed_start = failure_of([&] { runtime.emplace(); });
    std::unique_lock lock(mutex_);
    while (true) {
      submitted_.wait(lock, [&] { return ending_ || !queue_.empty(); });
      if (ending_) return;
      current_ = queue_.front();
      queue_.pop_front();
      lock.unlock();
      const std::exception_ptr failure = failed_start ? failed_start : failure_of(current_->work);
      current_->work = nullptr;
      lock.lock();
      current_->failure = failure;
      current_->done = true;
      current_ = nullptr;
      finished_.notify_all();
    }
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable submitted_, finished_;
  std::deque<std::shared_ptr<Task>> queue_;
  std::shared_ptr<Task> current_;
  bool ending_ = false;
  std::thread thread_{&Worker::serve, this};
};

/// Made by the first call and never destroyed, since arrays may be dropped until the process ends.
std::atomic<Worker*> worker = nullptr;

Worker& started_worker() {
  if (worker == nullptr) {
    worker = new Worker;
    // This comes after the last of Python's own code, but before a GPU's runtime unloads.
    Py_AtExit([] {
      if (worker.load()->is_in_this_process()) worker.load()->end();
    });
  }
  if (!worker.load()->is_in_this_process()) {
    throw Error(
        "fringekit cannot compute in a process that was forked after its first use, because threads and GPUs do not "
        "survive a fork; start workers with multiprocessing.get_context(\"spawn\")");
  }
  return *worker;
}

/// Python ends a daemon thread that asks for the GIL during its exit by unwinding the thread's stack, which C++ does
/// not survive. Such a thread sleeps here instead, until the process ends.
template <class Call>
void surviving_exit(const Call& call) {
  try {
    call();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

template <class Wait>
void without_gil(const Wait& wait) {
  PyThreadState* const state = PyEval_SaveThread();
  wait();
  surviving_exit([&] { PyEval_RestoreThread(state); });
}

void warn(const std::string& message) {
  nb::module_::import_("fringekit._warnings").attr("warn")(nb::bytes(message.data(), message.size()));
}

}  // namespace

void run(const std::function<void()>& work, const std::function<void()>& poll) {
  Worker& library = started_worker();
  const std::shared_ptr<Task> task = library.submit(std::cref(work));
  if (!task) throw Error("fringekit has ended, since Python is exiting");
  try {
    surviving_exit([&] {
      std::size_t warned = 0;
      for (bool done = false; !done;) {
        without_gil([&] { done = library.wait_for(*task); });
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        for (const std::string& message : library.warnings_after(*task, warned)) {
          ++warned;
          warn(message);
        }
        if (poll) poll();
      }
    });
  } catch (...) {
    // The work may still be using the caller's arrays.
    without_gil([&] { library.stop_and_wait(task); });
    throw;
  }
  if (task->failure) std::rethrow_exception(task->failure);
}

bool is_stopping() { return worker.load()->is_stopping(); }

void throw_if_stopping() {
  if (is_stopping()) throw Error("the call was stopped");
}

void destroy_later(std::function<void()> destroy) noexcept {
  if (worker.load()->is_in_this_process()) worker.load()->submit(std::move(destroy));
}

}  // namespace fringekit::python
