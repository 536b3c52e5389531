#pragma once

namespace fringekit::detail {

/// A source or a column of a file, whose recorded polarisation frame may be that of values that it no longer holds.
class RecordedFrame {
 public:
  virtual ~RecordedFrame() = default;
  /// Throws InputError if the frame is in doubt.
  virtual void require_sure_frame() const = 0;
};

/// For a result that depends on the frame. The caller's own sources and columns are taken at their word.
template <class Values>
void require_sure_frame(const Values& values) {
  if (const auto* recorded = dynamic_cast<const RecordedFrame*>(&values)) recorded->require_sure_frame();
}

}  // namespace fringekit::detail
