#include "io/sets/crash_report.hpp"

#include <unistd.h>

namespace fringekit::detail {
namespace {

thread_local const CrashReport* report = nullptr;

}  // namespace

CrashReport::CrashReport(const std::string& file, Doing doing) : status_(doing == Doing::reading ? 2 : 1) {
  if (!enabled || report != nullptr) return;
  const char* const fault = doing == Doing::reading ? "is probably damaged: the library that reads it crashed"
                                                    : "cannot be written: the disk or a quota may be full";
  line_ = "fringekit: error: " + file + ": " + fault + "\n";
  report = this;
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
  if (report != nullptr && write(STDERR_FILENO, report->line_.data(), report->line_.size()) > 0) _exit(report->status_);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace fringekit::detail
