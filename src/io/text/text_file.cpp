#include "io/text/text_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

constexpr std::size_t max_line_bytes = 65536;
constexpr std::size_t buffer_bytes = 65536;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const unsigned char c : text) bits |= c;
  return bits < 128;
}

}  // namespace

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code failure;
  const auto status = std::filesystem::status(path, failure);
  if (failure) throw InputError(fmt::format("{}: cannot be read: {}", path.string(), failure.message()));
  if (!is_regular_file(status)) {
    throw InputError(
        fmt::format("{}: is {}; expected a plain file", path.string(), is_directory(status) ? "a folder" : "a stream"));
  }
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(fmt::format("{}: cannot be read: {}", path.string(), std::strerror(errno)));
  return stream;
}

std::string first_bytes(const std::filesystem::path& path, std::size_t count) {
  std::string start(count, '\0');
  start.resize(open_input(path).read(start.data(), std::ssize(start)).gcount());
  return start;
}

TextFile::TextFile(const std::filesystem::path& path) : path_(path), stream_(open_input(path)) {
  fill();
  if (buffer_.starts_with("\x1F\x8B") || buffer_.starts_with("PK\x03\x04")) {
    throw InputError(fmt::format("{}: is compressed; unpack an archive, or save a spreadsheet as CSV", path.string()));
  }
}

TextFile::TextFile(const std::filesystem::path& path, std::int64_t offset, std::int64_t line_number)
    : path_(path), stream_(open_input(path)), buffer_offset_(offset), line_number_(line_number) {
  if (!stream_.seekg(offset)) fail("cannot be read");
}

bool TextFile::fill() {
  if (position_ < buffer_.size()) return true;
  buffer_offset_ += std::ssize(buffer_);
  buffer_.resize(buffer_bytes);
  buffer_.resize(stream_.read(buffer_.data(), std::ssize(buffer_)).gcount());
  position_ = 0;
  if (stream_.bad()) fail("cannot be read");
  return !buffer_.empty();
}

bool TextFile::next_line() {
  if (!fill()) return false;
  line_.clear();
  ++line_number_;
  for (bool ended = false; !ended && fill();) {
    // It stops at a zero byte too, such as the one after the buffer.
    const std::size_t length = std::strcspn(&buffer_[position_], "\r\n");
    line_.append(buffer_, position_, length);
    if (line_.size() > max_line_bytes)
      fail(fmt::format("the line is longer than the limit of {} bytes", max_line_bytes));
    position_ += length;
    ended = position_ < buffer_.size();
    if (!ended) continue;
    const char end = buffer_[position_++];
    if (end == 0) fail("the file is binary or UTF-16; expected text saved as UTF-8");
    if (end == '\r' && fill() && buffer_[position_] == '\n') ++position_;
  }
  if (is_ascii(line_)) return true;
  // On any line, because files get joined end to end.
  if (line_.starts_with(byte_order_mark)) line_.erase(0, byte_order_mark.size());
  // Text that was copied from a paper or a web page has no-break spaces and typeset minus signs.
  replace_all(line_, "\u00A0", " ");
  replace_all(line_, "\u2212", "-");
  return true;
}

std::string TextFile::where(std::int64_t line_number) const {
  return fmt::format("{}, line {}", path_.string(), line_number);
}

void TextFile::fail(std::string_view problem) const { throw InputError(fmt::format("{}: {}", where(), problem)); }

void TextFile::fail(std::size_t column, std::string_view column_name, std::string_view problem) const {
  throw InputError(fmt::format("{}, column {} ({}): {}", where(), column + 1, column_name, problem));
}

}  // namespace fringekit::detail
