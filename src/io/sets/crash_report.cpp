#include "io/sets/crash_report.hpp"

#include <unistd.h>

namespace fringekit::detail {
namespace {

thread_local const std::string* report = nullptr;

}  // namespace

CrashReport::CrashReport(const std::string& file, const char* fault) {
  if (!enabled || report != nullptr) return;
  line_ = "fringekit: error: " + file + ": " + fault + "\n";
  report = &line_;
  struct sigaction action {};
  action.sa_handler = end;
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &action, &earlier_[k]);
  earlier_terminate_ = std::set_terminate([] { std::raise(SIGABRT); });
}

CrashReport::~CrashReport() {
  if (line_.empty()) return;
  std::set_terminate(earlier_terminate_);
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &earlier_[k], nullptr);
  report = nullptr;
}

void CrashReport::end(int signal) {
  if (report != nullptr && write(STDERR_FILENO, report->data(), report->size()) > 0) _exit(2);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace fringekit::detail
