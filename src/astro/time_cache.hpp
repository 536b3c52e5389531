#pragma once

#include <map>
#include <utility>

#include "fringekit/model/geometry.hpp"

namespace fringekit::detail {

inline bool is_same_time(const JulianDate& a, const JulianDate& b) {
  return a.day == b.day && a.fraction == b.fraction;
}

/// Orders times, and tells them apart exactly.
inline std::pair<double, double> key_of_time(const JulianDate& time) { return {time.day, time.fraction}; }

/// Remembers a value for each time. The sky's frame takes longer to make than a row to process, and rows that are
/// sorted by baseline go through all the times again and again.
template <class Value>
class TimeCache {
 public:
  /// Calls `make()` if the time is new. The result holds until the next call.
  template <class Make>
  const Value& at(const JulianDate& time, const Make& make) {
    if (last_ != nullptr && is_same_time(time, last_time_)) return *last_;
    last_ = nullptr;
    const std::pair<double, double> key = key_of_time(time);
    auto found = values_.find(key);
    if (found == values_.end()) {
      if (values_.size() >= most_times) values_.clear();
      found = values_.emplace(key, make()).first;
    }
    last_time_ = time;
    return *(last_ = &found->second);
  }

  TimeCache() = default;
  TimeCache(const TimeCache&) = delete;
  TimeCache& operator=(const TimeCache&) = delete;

 private:
  /// Two days of seconds.
  static constexpr std::size_t most_times = 172'800;

  std::map<std::pair<double, double>, Value> values_;
  JulianDate last_time_;
  const Value* last_ = nullptr;
};

}  // namespace fringekit::detail
