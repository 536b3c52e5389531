#include "io/visibilities/column/stored_rows.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "io/files/crash_report.hpp"

namespace fringekit::detail {

std::uint64_t sample_checksum(std::string_view bytes, std::uint64_t offset) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  // Each word is scrambled, and multiplied by an odd number that is its place's own.
  std::uint64_t sum = 0, key = (offset / 4 + 1) * odd, word = 0;
  const char* const end = bytes.data() + bytes.size() / sizeof word * sizeof word;
  for (const char* at = bytes.data(); at != end; at += sizeof word, key += 2 * odd) {
    std::memcpy(&word, at, sizeof word);
    word = (word ^ word >> 32) * odd;
    sum += (word ^ word >> 29) * key;
  }
  return sum;
}

StoredRows::StoredRows(VisibilityFile& file, FloatWidth width)
    : file_(file), update_(dynamic_cast<FileUpdate&>(file)), width_(width) {}

std::int64_t StoredRows::row_bytes(std::size_t part) const {
  const VisibilityHeader& header = file_.parts[part].header;
  return std::ssize(header.frequency_hz) * std::ssize(header.correlations) * sample_bytes();
}

/// Calls `visit(patch, bytes before it)`.
template <class Visit>
void StoredRows::each_patch(std::size_t part, std::int64_t first, std::int64_t count, Visit visit) const {
  file_.parts[part].rows.each(first, count, [&](const RowRun& run, std::int64_t before) {
    visit(Patch{part, run, 0, std::ssize(file_.parts[part].header.frequency_hz)}, before * row_bytes(part));
  });
}

/// Calls `visit(first row, rows)` for about a megabyte at a time, for as long as that returns true.
template <class Visit>
bool StoredRows::all_pieces(std::size_t part, std::int64_t first, std::int64_t count, Visit visit) const {
  const std::int64_t most = (1 << 20) / std::max<std::int64_t>(row_bytes(part), 1) + 1;
  for (std::int64_t done = 0; done < count; done += most) {
    if (!visit(first + done, std::min(most, count - done))) return false;
  }
  return true;
}

void StoredRows::read(const std::string& column, std::size_t part, std::int64_t first, std::int64_t count,
                      std::string& bytes) const {
  bytes.resize(count * row_bytes(part));
  const CrashReport report(file_.name);
  each_patch(part, first, count,
             [&](const Patch& patch, std::int64_t at) { update_.read_stored(column, patch, &bytes[at]); });
}

void StoredRows::write(std::size_t part, std::int64_t first, std::string_view bytes) const {
  each_patch(part, first, std::ssize(bytes) / row_bytes(part),
             [&](const Patch& patch, std::int64_t at) { update_.write_stored(patch, &bytes[at]); });
}

std::uint64_t StoredRows::checksum(const std::string& column, std::size_t part, std::int64_t first,
                                   std::int64_t count) const {
  std::uint64_t sum = 0;
  std::string bytes;
  all_pieces(part, first, count, [&](std::int64_t row, std::int64_t rows) {
    read(column, part, row, rows, bytes);
    sum += sample_checksum(bytes, row * row_bytes(part));
    return true;
  });
  return sum;
}

std::uint64_t StoredRows::copy(const std::string& source, std::size_t part) const {
  std::uint64_t sum = 0;
  std::string bytes;
  all_pieces(part, 0, rows(part), [&](std::int64_t row, std::int64_t count) {
    read(source, part, row, count, bytes);
    write(part, row, bytes);
    sum += sample_checksum(bytes, row * row_bytes(part));
    return true;
  });
  return sum;
}

bool StoredRows::holds_only_zeros_or(const std::string& source, const std::string& column, std::size_t part) const {
  std::string own, other;
  return all_pieces(part, 0, rows(part), [&](std::int64_t row, std::int64_t count) {
    read(column, part, row, count, own);
    if (sample_checksum(own, 0) == 0) return true;
    read(source, part, row, count, other);
    return std::ranges::equal(own, other, [](char a, char b) { return a == 0 || a == b; });
  });
}

std::vector<std::uint8_t> StoredRows::read_flags(std::size_t part, std::int64_t first, std::int64_t count) const {
  const std::int64_t row_size = row_bytes(part) / sample_bytes();
  std::vector<std::uint8_t> flags(count * row_size), row_flags(count);
  const CrashReport report(file_.name);
  each_patch(part, first, count, [&](const Patch& patch, std::int64_t at) {
    file_.read_flags(patch, &flags[at / sample_bytes()]);
    file_.read_row_flags(patch.rows, &row_flags[at / row_bytes(part)]);
  });
  for (std::int64_t row = 0; row < count; ++row) {
    if (row_flags[row] != 0) std::fill_n(&flags[row * row_size], row_size, 1);
  }
  return flags;
}

bool StoredRows::was_never_filled(const std::string& column, std::size_t part) const {
  const auto is_zero = [&](std::int64_t row, std::int64_t count) { return checksum(column, part, row, count) == 0; };
  const auto is_flagged = [&](std::int64_t row, std::int64_t count) {
    return std::ranges::count(read_flags(part, row, count), 0) == 0;
  };
  return all_pieces(part, 0, rows(part), is_zero) && !all_pieces(part, 0, rows(part), is_flagged);
}

}  // namespace fringekit::detail
