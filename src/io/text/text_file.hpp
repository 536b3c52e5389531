#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace fringekit::detail {

/// Throws InputError unless `path` is a plain file that can be read.
std::ifstream open_input(const std::filesystem::path& path);
/// The start of such a file, or all of a shorter one.
std::string first_bytes(const std::filesystem::path& path, std::size_t count);

/// The lines of a UTF-8 file, one at a time, with any line ending and without a byte-order mark.
/// A no-break space is given as a blank, and a typeset minus sign as a hyphen.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path);

  /// Starts at a byte of the file, and takes the line before it to have the number `line_number`.
  TextFile(const std::filesystem::path& path, std::int64_t offset, std::int64_t line_number);

  /// Moves to the next line; false at the end. Throws InputError for binary data or a line past the limit.
  bool next_line();
  std::string_view line() const { return line_; }
  std::int64_t line_number() const { return line_number_; }
  /// The byte at which the next line starts.
  std::int64_t offset() const { return buffer_offset_ + static_cast<std::int64_t>(position_); }
  const std::filesystem::path& path() const { return path_; }

  /// "path, line N", to begin a message.
  std::string where() const { return where(line_number_); }
  std::string where(std::int64_t line_number) const;

  /// Throws InputError about the present line.
  [[noreturn]] void fail(std::string_view problem) const;

  /// The same about one field, counted from 0.
  [[noreturn]] void fail(std::size_t column, std::string_view column_name, std::string_view problem) const;

 private:
  /// Whether any bytes are left.
  bool fill();

  std::filesystem::path path_;
  std::ifstream stream_;
  std::string buffer_;
  std::int64_t buffer_offset_ = 0;
  std::size_t position_ = 0;
  std::string line_;
  std::int64_t line_number_ = 0;
};

}  // namespace fringekit::detail
