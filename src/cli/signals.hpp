#pragma once

#include <functional>
#include <string>

namespace fringekit::cli {

/// For RunOptions::progress. From now on SIGTERM, SIGINT and the like do not end the program at once: the result calls
/// `progress` and then throws an Error that ends in `advice`. A second SIGINT does end it.
std::function<void(double)> stopping_on_signal(std::function<void(double)> progress, std::string advice);

}  // namespace fringekit::cli
