#pragma once

#include <string>

#include "fringekit/io/crash_report.hpp"

namespace fringekit::detail {

/// While one of these lives, `file_in_use` names its file on this thread. If they are nested, the outermost counts.
class CrashReport {
 public:
  enum class Doing { reading, writing };

  explicit CrashReport(const std::string& file, Doing doing = Doing::reading);
  ~CrashReport();
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;

  FileInUse file() const { return {file_.c_str(), doing_ == Doing::writing}; }

 private:
  std::string file_;
  Doing doing_;
};

}  // namespace fringekit::detail
