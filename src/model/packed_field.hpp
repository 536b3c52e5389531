#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

// Arrays that take no room for as long as their values follow a rule.

namespace fringekit::detail {

template <class T>
std::int64_t bytes_of(const std::vector<T>& values) {
  return static_cast<std::int64_t>(values.capacity() * sizeof(T));
}

/// Unsigned numbers, which are stored only once they stop rising in equal steps.
template <class Unsigned>
class Sequence {
 public:
  std::uint32_t size() const { return size_; }
  std::int64_t bytes() const { return bytes_of(stored_); }
  void shrink_to_fit() { stored_.shrink_to_fit(); }

  Unsigned operator[](std::uint32_t index) const { return stored_.empty() ? by_rule(index) : stored_[index]; }

  void push_back(Unsigned value) {
    if (size_ == 0) first_ = value;
    if (size_ == 1) step_ = value - first_;
    if (!stored_.empty() || value != by_rule(size_)) {
      for (auto k = static_cast<std::uint32_t>(stored_.size()); k < size_; ++k) stored_.push_back(by_rule(k));
      stored_.push_back(value);
    }
    ++size_;
  }

 private:
  Unsigned by_rule(std::uint32_t index) const { return static_cast<Unsigned>(first_ + index * step_); }

  std::vector<Unsigned> stored_;
  std::uint32_t first_ = 0;
  std::uint32_t step_ = 0;
  std::uint32_t size_ = 0;
};

/// A list of values for each of at most 65535 sources. A list with the same bits as the last that was stored is not
/// stored again, and nor is an empty one.
template <class T>
class PackedField {
 public:
  PackedField() { starts_.push_back(0); }

  std::size_t values() const { return values_.size(); }
  std::int64_t bytes() const { return bytes_of(values_) + starts_.bytes() + list_of_source_.bytes(); }

  void shrink_to_fit() {
    values_.shrink_to_fit();
    starts_.shrink_to_fit();
    list_of_source_.shrink_to_fit();
  }

  std::span<const T> operator[](std::uint32_t source) const {
    if (values_.empty()) return {};
    const std::uint32_t list = list_of_source_[source];
    if (list == 0) return {};
    const std::uint32_t start = starts_[list - 1];
    return {values_.data() + start, starts_[list] - start};
  }

  void push_back(std::span<const T> list) {
    if (list.empty()) return list_of_source_.push_back(0);
    if (list.size() != last_size_ ||
        std::memcmp(list.data(), &values_[values_.size() - last_size_], list.size_bytes()) != 0) {
      for (const T& value : list) values_.push_back(value);
      starts_.push_back(static_cast<std::uint32_t>(values_.size()));
      last_size_ = list.size();
    }
    list_of_source_.push_back(static_cast<std::uint16_t>(starts_.size() - 1));
  }

 private:
  std::vector<T> values_;
  Sequence<std::uint16_t> list_of_source_;  ///< The lists count from 1, and 0 stands for an empty one.
  Sequence<std::uint32_t> starts_;
  std::size_t last_size_ = 0;
};

}  // namespace fringekit::detail
