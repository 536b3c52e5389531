#include "io/visibilities/tile_file.hpp"

#include <array>
#include <cstring>

#include "fringekit/core/error.hpp"
#include "model/parallel.hpp"

namespace fringekit::detail {
namespace {

using Single = std::complex<float>;
using Double = std::complex<double>;

/// Copying this many bytes takes about as long as a system call.
constexpr std::int64_t bytes_worth_a_call = 1 << 13;

constexpr auto flags_of_byte = [] {
  std::array<std::array<std::uint8_t, 8>, 256> flags{};
  for (int bit = 0; bit < 256 * 8; ++bit) flags[bit / 8][bit % 8] = bit / 8 >> bit % 8 & 1;
  return flags;
}();

/// Converts `count` stored values, of `bits` bits each, from the one numbered `first`. It may look one byte past them.
template <class T>
void unpack(const std::uint8_t* stored, std::int64_t bits, std::int64_t first, std::int64_t count, T* values) {
  if (bits == 8 * sizeof(T)) {
    std::memcpy(values, stored + first * sizeof(T), count * sizeof(T));
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    const std::uint8_t* byte = stored + first / 8;
    const auto next_eight = [&] { return flags_of_byte[(byte[0] | byte[1] << 8) >> first % 8 & 255].data(); };
    for (; count > 8; count -= 8, values += 8, ++byte) std::memcpy(values, next_eight(), 8);
    std::memcpy(values, next_eight(), count);
  } else if constexpr (!std::is_arithmetic_v<T>) {
    const auto* other = reinterpret_cast<const std::conditional_t<std::is_same_v<T, Single>, Double, Single>*>(stored);
    std::transform(other + first, other + first + count, values, [](auto value) { return T(value); });
  }
}

}  // namespace

/// The bytes of one tile that one system call moves. Runs of wanted values, each of `run_size`, lie among them.
struct TileFile::Span {
  struct Run {
    std::int64_t in_span, in_cells;
  };
  std::int64_t at = 0, bytes = 0, run_size = 0;
  std::vector<Run> runs;
};

TileFile::TileFile(const std::filesystem::path& path, int flags, const std::string& name, const Layout& layout) try
    : file_(path, flags), name_(name), layout_(layout) {
  // Tiles that span the band, and end on a byte, follow one another as if they were one.
  const bool end_on_byte = layout.tile_rows * layout.channels * layout.correlations * layout.value_bits % 8 == 0;
  if (layout.tile_channels == layout.channels && end_on_byte) layout_.tile_rows = 0;
} catch (const std::system_error& error) {
  if (flags == O_RDONLY) throw InputError(name + ": cannot be read: " + error.what());
  throw Error(name + ": cannot be written: " + error.what());
}

std::int64_t TileFile::chunk_rows(const Cells& cells) const {
  const std::int64_t cell_bytes = (layout_.correlations * layout_.value_bits + 7) / 8;
  // Narrow tiles need many rows to make each call worth its price.
  const std::int64_t least = std::min(layout_.tile_rows, 4 * bytes_worth_a_call / (layout_.tile_channels * cell_bytes));
  return std::max(rows_in_chunk(cells.channels * cell_bytes), least);
}

template <class Visit>
void TileFile::each_span(const Cells& cells, std::int64_t first, std::int64_t count, Visit visit) const {
  const auto [bits, correlations, channels, tile_channels, rows_in_tile, first_byte] = layout_;
  const std::int64_t tile_rows = rows_in_tile > 0 ? rows_in_tile : INT64_MAX;
  const std::int64_t row_size = tile_channels * correlations, tile_bytes = (rows_in_tile * row_size * bits + 7) / 8;
  const std::int64_t tiles_across = (channels + tile_channels - 1) / tile_channels;
  const std::int64_t most_rows = (8 << 20) / (row_size * bits) + 1;
  const std::int64_t widest = std::min(cells.channels, tile_channels) * correlations;
  const std::int64_t longest_step = (8 * bytes_worth_a_call / bits + widest) / row_size;
  const std::vector<std::int64_t>& rows = cells.rows;
  Span span;
  for (std::int64_t start = first, end = first; start < first + count; start = end) {
    // Rows that lie close together in a tile are taken at once, with whatever lies between them.
    const std::int64_t top = rows[start], limit = top + std::min(most_rows, tile_rows - top % tile_rows);
    const auto follows = [&](std::int64_t k) { return rows[k] > rows[k - 1] && rows[k] - rows[k - 1] <= longest_step; };
    for (++end; end < first + count && rows[end] < limit && follows(end);) ++end;

    for (std::int64_t done = 0, width = 0; done < cells.channels; done += width) {
      const std::int64_t channel = cells.first_channel + done;
      width = std::min(tile_channels - channel % tile_channels, cells.channels - done);
      const std::int64_t bit = (top % tile_rows * tile_channels + channel % tile_channels) * correlations * bits;
      const std::int64_t size = (rows[end - 1] - top) * row_size + width * correlations;
      const bool is_one_run = width == cells.channels && size == (end - start) * width * correlations;
      span.at = first_byte + (top / tile_rows * tiles_across + channel / tile_channels) * tile_bytes + bit / 8;
      span.bytes = (bit % 8 + size * bits + 7) / 8;
      span.run_size = is_one_run ? size : width * correlations;
      span.runs.clear();
      for (std::int64_t k = start; k < (is_one_run ? start + 1 : end); ++k) {
        span.runs.push_back({bit % 8 + (rows[k] - top) * row_size, (k * cells.channels + done) * correlations});
      }
      visit(span);
    }
  }
}

void TileFile::read_bytes(const Span& span, void* bytes) const try {
  if (file_.read(span.at, span.bytes, static_cast<char*>(bytes)) < span.bytes)
    throw InputError(name_ + ": is truncated");
} catch (const std::system_error& error) {
  throw InputError(name_ + ": cannot be read: " + error.what());
}

template <class T>
void TileFile::read(const Cells& cells, std::int64_t first, std::int64_t count, T* values) const {
  std::vector<std::uint8_t> stored;
  each_span(cells, first, count, [&](const Span& span) {
    if (span.runs.size() == 1 && layout_.value_bits == 8 * sizeof(T)) {
      return read_bytes(span, values + span.runs[0].in_cells);
    }
    stored.resize(span.bytes + 1);
    read_bytes(span, stored.data());
    for (const Span::Run& run : span.runs) {
      unpack(stored.data(), layout_.value_bits, run.in_span, span.run_size, values + run.in_cells);
    }
  });
}

void TileFile::read(const Cells& cells, Single* values) const {
  in_parallel(std::ssize(cells.rows), chunk_rows(cells),
              [&](std::int64_t first, std::int64_t count) { read(cells, first, count, values); });
}

// One thread writes, because file systems let only one at a time write to a file.
template <class T>
void TileFile::write(const Cells& cells, const T* values) const try {
  std::vector<Single> stored;
  each_span(cells, 0, std::ssize(cells.rows), [&](const Span& span) {
    const void* bytes = values + span.runs[0].in_cells;
    if (span.runs.size() > 1 || !std::is_same_v<T, Single>) {
      stored.resize(span.bytes / sizeof(Single));
      bytes = stored.data();
      const bool has_gaps = std::ssize(span.runs) * span.run_size < std::ssize(stored);
      if (has_gaps) file_.read(span.at, span.bytes, reinterpret_cast<char*>(stored.data()));
      for (const Span::Run& run : span.runs) {
        const auto* given = reinterpret_cast<const std::uint8_t*>(values);
        unpack(given, 8 * sizeof(T), run.in_cells, span.run_size, &stored[run.in_span]);
      }
    }
    file_.write(span.at, {static_cast<const char*>(bytes), static_cast<std::size_t>(span.bytes)});
  });
} catch (const std::system_error& error) {
  throw Error(name_ + ": cannot be written: " + error.what());
}

template void TileFile::read(const Cells&, std::int64_t, std::int64_t, std::uint8_t*) const;
template void TileFile::read(const Cells&, std::int64_t, std::int64_t, float*) const;
template void TileFile::read(const Cells&, std::int64_t, std::int64_t, double*) const;
template void TileFile::read(const Cells&, std::int64_t, std::int64_t, Single*) const;
template void TileFile::read(const Cells&, std::int64_t, std::int64_t, Double*) const;
template void TileFile::write(const Cells&, const Single*) const;
template void TileFile::write(const Cells&, const Double*) const;

}  // namespace fringekit::detail
