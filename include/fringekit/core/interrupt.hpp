#pragma once

namespace fringekit {

/// While this lives, a Gridder or Correlator that works on this thread calls `check` between its steps. An exception
/// that `check` throws ends the call. The call's output is then incomplete, but its plan can be used again.
class InterruptCheck {
 public:
  using Check = void (*)();

  explicit InterruptCheck(Check check);
  ~InterruptCheck();
  InterruptCheck(const InterruptCheck&) = delete;
  InterruptCheck& operator=(const InterruptCheck&) = delete;

 private:
  Check previous_;
};

namespace detail {

void check_interrupt();

}  // namespace detail
}  // namespace fringekit
