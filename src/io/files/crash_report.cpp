#include "io/files/crash_report.hpp"

namespace fringekit::detail {
namespace {

thread_local const CrashReport* outermost = nullptr;

}  // namespace

CrashReport::CrashReport(const std::string& file, Doing doing) : file_(file), doing_(doing) {
  if (outermost == nullptr) outermost = this;
}

CrashReport::~CrashReport() {
  if (outermost == this) outermost = nullptr;
}

}  // namespace fringekit::detail

fringekit::FileInUse fringekit::file_in_use() noexcept {
  return detail::outermost != nullptr ? detail::outermost->file() : FileInUse{};
}
