#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace fringekit::detail {

/// Evenly spaced rows of a file.
struct RowRun {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t stride = 1;

  std::int64_t operator[](std::int64_t k) const { return first + k * stride; }

  std::vector<std::int64_t> list() const {
    std::vector<std::int64_t> rows(count);
    for (std::int64_t k = 0; k < count; ++k) rows[k] = (*this)[k];
    return rows;
  }
};

/// The rows of a file that belong to one part. It grows with the changes of part, not with the rows.
class RowRuns {
 public:
  RowRuns() = default;
  explicit RowRuns(std::int64_t all) : runs_{{0, all}}, starts_{0}, size_(all) {}

  /// Rows come in ascending order. Without `strided`, every run is of neighbours.
  void add(std::int64_t row, bool strided) {
    if (!runs_.empty() && strided && runs_.back().count == 1) runs_.back().stride = row - runs_.back().first;
    if (runs_.empty() || runs_.back()[runs_.back().count] != row) {
      runs_.push_back({row, 0});
      starts_.push_back(size_);
    }
    ++runs_.back().count;
    ++size_;
  }

  std::int64_t size() const { return size_; }
  std::int64_t front() const { return runs_.front().first; }

  /// Calls `visit(run, rows before it)` for the runs that hold `count` of the part's rows from `first`.
  template <class Visit>
  void each(std::int64_t first, std::int64_t count, Visit visit) const {
    auto index = std::upper_bound(starts_.begin(), starts_.end(), first) - starts_.begin() - 1;
    for (std::int64_t done = 0; done < count; ++index) {
      const RowRun& run = runs_[index];
      const std::int64_t skipped = first + done - starts_[index];
      const RowRun piece{run[skipped], std::min(run.count - skipped, count - done), run.stride};
      visit(piece, done);
      done += piece.count;
    }
  }

 private:
  std::vector<RowRun> runs_;
  std::vector<std::int64_t> starts_;  // Of each run, among the part's rows.
  std::int64_t size_ = 0;
};

}  // namespace fringekit::detail
