#include "fringekit/core/interrupt.hpp"

#include <utility>

namespace fringekit {
namespace {

thread_local InterruptCheck::Check current_check = nullptr;

}  // namespace

InterruptCheck::InterruptCheck(Check check) : previous_(std::exchange(current_check, check)) {}

InterruptCheck::~InterruptCheck() { current_check = previous_; }

void detail::check_interrupt() {
  if (current_check != nullptr) current_check();
}

}  // namespace fringekit
