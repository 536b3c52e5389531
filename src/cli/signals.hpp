#pragma once

#include <functional>
#include <string>

namespace fringekit::cli {

/// From now on SIGTERM, SIGINT and the like do not end the program at once. The result tells whether one has come.
/// A second SIGINT does end it.
std::function<bool()> noting_signals();

/// The same for RunOptions::progress: the result calls `progress`, and after a signal throws an Error that ends in
/// `advice`.
std::function<void(double)> stopping_on_signal(std::function<void(double)> progress, std::string advice);

}  // namespace fringekit::cli
