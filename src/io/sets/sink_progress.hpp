#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <utility>

#include "fringekit/core/error.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// Holds a sink's caller to the order of `VisibilitySink`'s calls, and to blocks that add up to the whole.
class SinkProgress {
 public:
  explicit SinkProgress(std::string file) : file_(std::move(file)) {}

  void before_begin() const { require(Stage::created, "begin"); }

  void after_begin(const VisibilityHeader& header) {
    cells_ = header.rows * static_cast<std::int64_t>(header.frequency_hz.size());
    stage_ = Stage::begun;
  }

  void before_write() const { require(Stage::begun, "write"); }
  void after_write(const BlockRange& range) { cells_written_ += range.rows * range.channels; }

  void before_finish() {
    require(Stage::begun, "finish");
    stage_ = Stage::ended;
    if (cells_written_ != cells_) {
      throw Error(
          fmt::format("{}: the blocks held {} of the {} pairs of row and channel", file_, cells_written_, cells_));
    }
  }

 private:
  enum class Stage { created, begun, ended };

  void require(Stage expected, const char* call) const {
    if (stage_ != expected) throw Error(fmt::format("{}: {} was called out of turn", file_, call));
  }

  std::string file_;
  Stage stage_ = Stage::created;
  std::int64_t cells_ = 0;
  std::int64_t cells_written_ = 0;
};

}  // namespace fringekit::detail
