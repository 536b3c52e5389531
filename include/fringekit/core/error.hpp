#pragma once

#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace fringekit {

/// The base of everything that fringekit throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault in an argument or a file, which the caller can mend.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An array whose extents do not fit the call. Thrown before any work is queued.
class ShapeError : public InputError {
 public:
  using InputError::InputError;
};

using WarningHandler = std::function<void(const std::string&)>;

namespace detail {

inline WarningHandler& warning_handler() {
  static WarningHandler handler = [](const std::string& message) {
    std::fprintf(stderr, "fringekit: warning: %s\n", message.c_str());
  };
  return handler;
}

inline void warn(const std::string& message) {
  if (warning_handler()) warning_handler()(message);
}

}  // namespace detail

/// Sends warnings to `handler` instead of standard error, and returns the previous one. An empty one drops them.
/// Not to be called while another thread is inside fringekit.
inline WarningHandler set_warning_handler(WarningHandler handler) {
  return std::exchange(detail::warning_handler(), std::move(handler));
}

}  // namespace fringekit
