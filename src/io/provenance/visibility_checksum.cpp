#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fringekit/io/provenance.hpp"

namespace fringekit::detail {
namespace {

constexpr std::int64_t values_in_coordinates = 8;
constexpr std::int64_t most_runs = 16;

template <class Values>
void append(std::string& bytes, const Values& values) {
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
}

void append_header(std::string& bytes, const VisibilityHeader& header) {
  const Direction centre = header.phase_centre.value_or(Direction{});
  bytes += fmt::format("{} {} {} {}\n", header.rows, header.phase_centre.has_value(), centre.ra_rad, centre.dec_rad);
  append(bytes, header.frequency_hz);
  append(bytes, header.channel_width_hz);
  append(bytes, header.correlations);
}

void append_rows(std::string& bytes, VisibilitySource& part, std::int64_t first, std::int64_t count,
                 RowContent content) {
  VisibilityBlock<float> block;
  if (content == RowContent::samples) {
    part.read({first, count, 0, std::ssize(part.header().frequency_hz)}, block);
  } else {
    part.read_rows(first, count, block.rows);
  }
  for (const VisibilityRow& row : block.rows) {
    append(bytes, std::array{row.antenna1, row.antenna2});
    append(bytes, std::array{row.time.day, row.time.fraction, row.integration_s});
    append(bytes, row.uvw_m);
  }
  append(bytes, block.vis);
  append(bytes, block.weight);
  append(bytes, block.flagged);
}

}  // namespace

VisibilityChecksum checksum_of(const std::vector<VisibilitySource*>& parts, RowContent content,
                               std::int64_t most_values) {
  std::string sum;
  std::int64_t all_rows = 0;
  std::int64_t summed_rows = 0;
  for (VisibilitySource* part : parts) {
    const VisibilityHeader& header = part->header();
    const std::int64_t samples = std::ssize(header.frequency_hz) * std::ssize(header.correlations);
    const std::int64_t row_values = values_in_coordinates + (content == RowContent::samples ? samples : 0);
    const std::int64_t rows =
        std::min(std::max<std::int64_t>(most_values / std::ssize(parts) / row_values, 1), header.rows);
    const std::int64_t runs = std::min(rows == header.rows ? 1 : most_runs, rows);
    std::string bytes = sum;
    append_header(bytes, header);
    for (std::int64_t run = 0; run < runs; ++run) {
      const std::int64_t count = rows / runs;
      append_rows(bytes, *part, (header.rows - count) * run / std::max<std::int64_t>(runs - 1, 1), count, content);
      summed_rows += count;
    }
    sum = sha256(bytes);
    all_rows += header.rows;
  }
  return {sum, fmt::format("the headers, and {}{} of the {} rows",
                           content == RowContent::samples ? "" : "the coordinates of ",
                           summed_rows == all_rows ? "all" : std::to_string(summed_rows), all_rows)};
}

}  // namespace fringekit::detail
