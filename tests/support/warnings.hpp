#pragma once

#include <string>
#include <vector>

#include "fringekit/core/error.hpp"

namespace fringekit::test {

/// Collects fringekit's warnings until the end of the scope.
class CapturedWarnings {
 public:
  CapturedWarnings() : previous_(set_warning_handler([this](const std::string& text) { lines_.push_back(text); })) {}
  ~CapturedWarnings() { set_warning_handler(previous_); }
  CapturedWarnings(const CapturedWarnings&) = delete;
  CapturedWarnings& operator=(const CapturedWarnings&) = delete;

  const std::vector<std::string>& lines() const { return lines_; }

 private:
  std::vector<std::string> lines_;
  WarningHandler previous_;
};

}  // namespace fringekit::test
