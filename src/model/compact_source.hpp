#pragma once

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// A source of the library's own, which can give a block in a form that is quicker to read and to upload.
class CompactSource {
 public:
  virtual ~CompactSource() = default;

  /// Reads as `VisibilitySource::read` does, but `weight` may be (row, correlation) where all channels share it, and
  /// `flagged` may be empty where this block has no flag. It never replaces a vector's storage unless that is too
  /// small, because the caller may have locked those pages for the device.
  virtual void read_compact(const BlockRange& range, VisibilityBlock<float>& block) = 0;
  virtual void read_compact(const BlockRange& range, VisibilityBlock<double>& block) = 0;
};

}  // namespace fringekit::detail
