#include "io/sky/pieces.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>

#include "model/parallel.hpp"

namespace fringekit::detail::sky {
namespace {

constexpr std::int64_t piece_bytes = 1 << 19;
constexpr std::int64_t most_pieces_at_once = 1024;

/// What was read from the lines that start within one range of bytes.
struct Piece {
  Collector collector;
  std::int64_t lines = 0;
  std::int64_t end_offset = 0;
};

/// Returns null for a piece with a line that is wrong or that `read_row` declines. The lines are numbered as if they
/// followed the present line of `whole`.
std::unique_ptr<Piece> read_piece(const TextFile& whole, std::int64_t first, const Collector& collector,
                                  const RowReader& read_row) try {
  // The line that holds the byte before the piece belongs to the piece before it.
  TextFile file(whole.path(), first - 1, whole.line_number() - 1);
  file.next_line();
  auto piece = std::make_unique<Piece>(Piece{collector.for_piece()});
  while (file.offset() < first + piece_bytes && file.next_line()) {
    if (!read_row(file, piece->collector)) return nullptr;
  }
  piece->collector.shrink_to_fit();
  piece->lines = file.line_number() - whole.line_number();
  piece->end_offset = file.offset();
  return piece;
} catch (const std::exception&) {
  return nullptr;
}

/// Reads `count` pieces at once, and moves `file` past those before the first that cannot be read on its own.
/// Returns whether it read them all.
bool read_pieces(TextFile& file, std::int64_t count, Collector& collector, const RowReader& read_row) {
  std::vector<std::unique_ptr<Piece>> pieces(count);
  std::atomic<std::int64_t> failed = count;
  for_each_range(count, 1, [&](std::int64_t k, std::int64_t /*end*/) {
    if (k > failed) return;
    pieces[k] = read_piece(file, file.offset() + k * piece_bytes, collector, read_row);
    if (!pieces[k]) failed = k;
  });
  std::int64_t taken = 0;
  std::int64_t lines = 0;
  for (; taken < count && pieces[taken] && collector.has_room_for(pieces[taken]->collector); ++taken) {
    collector.append(std::move(pieces[taken]->collector), lines);
    lines += pieces[taken]->lines;
  }
  if (taken > 0) file = TextFile(file.path(), pieces[taken - 1]->end_offset, file.line_number() + lines);
  return taken == count;
}

}  // namespace

void read_in_pieces(TextFile& file, Collector& collector, const RowReader& read_row,
                    const std::function<void()>& read_other_line) {
  const auto read_next_line = [&] {
    if (!file.next_line()) return false;
    if (!read_row(file, collector)) read_other_line();
    return true;
  };
  while (collector.size() == 0) {
    if (!read_next_line()) return;
  }
  std::error_code unknown;
  const auto file_bytes = static_cast<std::int64_t>(file_size(file.path(), unknown));
  while (file_bytes - file.offset() > piece_bytes) {
    const std::int64_t pieces = (file_bytes - file.offset() + piece_bytes - 1) / piece_bytes;
    if (read_pieces(file, std::min(pieces, most_pieces_at_once), collector, read_row)) continue;
    // The piece is read again in its turn, now that the numbers of its lines are known.
    for (const std::int64_t end = file.offset() + piece_bytes; file.offset() < end;) {
      if (!read_next_line()) return;
    }
  }
  while (read_next_line()) continue;
}

}  // namespace fringekit::detail::sky
