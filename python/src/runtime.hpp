#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

// All of the library's work is done on one thread of the module's own, which starts Kokkos and ends it. Kokkos 3 takes
// launches only from the thread that started it, and HDF5, casacore and FFTW's planner take one call at a time.

namespace fringekit::python {

/// Calls `work` on the library's thread, after the calls of other Python threads, and passes on what it throws.
/// The caller holds the GIL, which is released meanwhile, so `work` must not use, copy or drop a Python object.
/// Its warnings become Python's. `poll` is called with the GIL several times a second, and once at the end. If it
/// throws, or on Ctrl-C, `work` is asked to stop, and the exception is passed on once `work` has returned.
void run(const std::function<void()>& work, const std::function<void()>& poll = {});

/// The same for work that has a result.
template <class Work>
auto compute(const Work& work) {
  std::optional<std::invoke_result_t<Work>> result;
  run([&] { result.emplace(work()); });
  return std::move(*result);
}

/// Long work calls one of these between its steps, to learn that it has been asked to stop.
bool is_stopping();
void throw_if_stopping();

/// Queues `destroy` for the library's thread, and does not wait. It is never called if Kokkos has ended, or in the
/// child of a fork. Any thread may call this, with or without the GIL.
void destroy_later(std::function<void()> destroy) noexcept;

/// Makes an object that holds Views, plans or instances, and that Python may keep for as long as it likes and drop on
/// any thread. Call this within `run`. The object itself must hold no Python object.
template <class T, class... Arguments>
std::shared_ptr<T> make_owned(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T* owned) { destroy_later([owned] { delete owned; }); }};
}

}  // namespace fringekit::python
