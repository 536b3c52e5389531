#include "cli/signals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <utility>

#include "cli/host.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::cli {
namespace {

struct Signal {
  int number;
  const char* name;
};

/// Batch systems warn of a time limit with one of the first three.
constexpr std::array<Signal, 5> stopping{
    {{SIGTERM, "SIGTERM"}, {SIGUSR1, "SIGUSR1"}, {SIGXCPU, "SIGXCPU"}, {SIGINT, "SIGINT"}, {SIGHUP, "SIGHUP"}}};

std::atomic<int> received = 0;

void take_note(int signal) {
  received = signal;
  if (signal == SIGINT) std::signal(SIGINT, SIG_DFL);
}

}  // namespace

std::function<bool()> noting_signals() {
  if (host() != nullptr) {
    return [] {
      host()->throw_if_stopping();
      return false;
    };
  }
  for (const Signal& signal : stopping) {
    // What nohup ignores stays ignored.
    if (std::signal(signal.number, take_note) == SIG_IGN) std::signal(signal.number, SIG_IGN);
  }
  return [] { return received != 0; };
}

std::function<void(double)> stopping_on_signal(std::function<void(double)> progress, std::string advice) {
  noting_signals();
  return [progress = std::move(progress), advice = std::move(advice)](double fraction) {
    progress(fraction);
    const auto* const signal = std::ranges::find(stopping, received.load(), &Signal::number);
    if (signal == stopping.end() || fraction >= 1) return;
    throw Error(fmt::format("stopped by {} at {}%; {}", signal->name, static_cast<int>(100 * fraction), advice));
  };
}

}  // namespace fringekit::cli
