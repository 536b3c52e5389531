#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/visibilities/column/file_update.hpp"

namespace fringekit::detail {

/// Of samples that start `offset` bytes into their part. That of a part is the sum of those of its pieces, however it
/// is cut, and that of zeros is 0. It is stored in files, and so must never change.
std::uint64_t sample_checksum(std::string_view bytes, std::uint64_t offset);

/// Whole rows of a file's columns as they are stored, numbered within their part.
class StoredRows {
 public:
  /// `file` was opened for update, and `width` is the precision of its target.
  StoredRows(VisibilityFile& file, FloatWidth width);

  bool is_double() const { return width_ == FloatWidth::double_precision; }
  std::int64_t sample_bytes() const { return is_double() ? 16 : 8; }
  std::int64_t rows(std::size_t part) const { return file_.parts[part].header.rows; }
  std::int64_t row_bytes(std::size_t part) const;

  void read(const std::string& column, std::size_t part, std::int64_t first, std::int64_t count,
            std::string& bytes) const;
  void write(std::size_t part, std::int64_t first, std::string_view bytes) const;
  /// (row, channel, correlation), with the flags of whole rows among them.
  std::vector<std::uint8_t> read_flags(std::size_t part, std::int64_t first, std::int64_t count) const;

  std::uint64_t checksum(const std::string& column, std::size_t part, std::int64_t first, std::int64_t count) const;
  /// Copies a part of `source` to the target, and returns its checksum.
  std::uint64_t copy(const std::string& source, std::size_t part) const;
  /// Whether each byte of a part of `column` is zero or is that of `source`.
  bool holds_only_zeros_or(const std::string& source, const std::string& column, std::size_t part) const;
  /// Whether the part holds only zeros, although some of it is not flagged.
  bool was_never_filled(const std::string& column, std::size_t part) const;

 private:
  template <class Visit>
  void each_patch(std::size_t part, std::int64_t first, std::int64_t count, Visit visit) const;
  template <class Visit>
  bool all_pieces(std::size_t part, std::int64_t first, std::int64_t count, Visit visit) const;

  VisibilityFile& file_;
  FileUpdate& update_;
  FloatWidth width_;
};

}  // namespace fringekit::detail
