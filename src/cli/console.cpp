#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "cli/host.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";
constexpr int bar_width = 30;
constexpr double redraw_s = 0.1;
constexpr double shortest_log_gap_s = 10;
constexpr double longest_log_gap_s = 600;

bool is_terminal() { return isatty(STDERR_FILENO) == 1; }

bool silent = false;

}  // namespace

void fall_silent() { silent = true; }

void say(const std::string& message) {
  if (host() != nullptr) return host()->say(message);
  if (silent) return;
  std::fprintf(stderr, "%sfringekit: %s\n", is_terminal() ? erase_line : "", message.c_str());
}

void say_each_warning_once() {
  set_warning_handler([said = std::set<std::string>()](const std::string& message) mutable {
    if (said.insert(message).second) say("warning: " + message);
  });
}

std::string format_bytes(double bytes) {
  double size = bytes;
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (size < 999.5) break;
    size /= 1024;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", size, unit);
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string back_end() {
  const BuildInfo build = build_info();
  if (build.threads == 0 || build.backend == "Serial") return build.backend;
  return fmt::format("{} ({})", build.backend, counted(build.threads, "thread"));
}

std::string made_by() {
  const BuildInfo build = build_info();
  // Wider vectors come with fused multiply-adds, which round differently.
  return fmt::format("fringekit {} on {}{}{}", build.version, build.backend, build.vectors.empty() ? "" : " with ",
                     build.vectors);
}

ProgressText::ProgressText(std::string activity, bool terminal)
    : activity_(std::move(activity)), terminal_(terminal), next_s_(terminal ? 0 : shortest_log_gap_s) {}

std::optional<std::string> ProgressText::at(double fraction, double elapsed_s) {
  if (elapsed_s < next_s_) return std::nullopt;
  next_s_ = elapsed_s + (terminal_ ? redraw_s : std::clamp(elapsed_s / 2, shortest_log_gap_s, longest_log_gap_s));
  fraction = std::clamp(fraction, 0.0, 1.0);
  std::string state = fmt::format("{}%", static_cast<int>(100 * fraction));
  if (fraction > 0) state += fmt::format(", {} left", format_duration(elapsed_s * (1 - fraction) / fraction));
  if (!terminal_) return fmt::format("fringekit: {}: {}\n", activity_, state);
  const std::string done(static_cast<std::size_t>(fraction * bar_width), '#');
  return fmt::format("{}{} [{:.<{}}] {}", erase_line, activity_, done, bar_width, state);
}

std::function<void(double)> show_progress(const std::string& activity) {
  std::function<void(double)> show = [activity, text = ProgressText(activity, is_terminal()),
                                      watch = Stopwatch()](double fraction) mutable {
    if (host() != nullptr) {
      host()->throw_if_stopping();
      return host()->show_progress(activity, fraction);
    }
    if (silent) return;
    if (const auto shown = text.at(fraction, watch.seconds())) std::fputs(shown->c_str(), stderr);
  };
  show(0);
  return show;
}

std::string describe_machine() {
  const int ranks = launched_ranks().count();
  return back_end() + (ranks > 1 ? fmt::format(" with {} ranks", ranks) : "");
}

void say_times(const RunTimes& times, const Stopwatch& watch) {
  const double total_s = watch.seconds();
  say(
      fmt::format("took {:.2f} s on {}: opening the inputs {:.2f}, preparing {:.2f}, computing {:.2f}, copying {:.2f}, "
                  "and meanwhile reading {:.2f} and writing {:.2f}",
                  total_s, describe_machine(), total_s - times.total_s, times.preparing_s, times.computing_s,
                  times.copying_s, times.reading_s, times.writing_s));
}

}  // namespace fringekit::cli
