#pragma once

#include <algorithm>
#include <cerrno>
#include <complex>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail::ms {

/// Writes a column of complex numbers straight into the file of its TiledColumnStMan, which is several times faster
/// than through casacore. The file has whole tiles of (row, channel, correlation), across the band and then down.
class TileFile {
 public:
  using Sample = std::complex<float>;

  struct Layout {
    std::int64_t correlations = 0;
    std::int64_t channels = 0;
    std::int64_t tile_channels = 0;
    std::int64_t tile_rows = 0;
  };

  /// The file exists, with its full length. Messages call it `name`.
  TileFile(const std::filesystem::path& path, std::string name, const Layout& layout)
      : name_(std::move(name)), layout_(layout), tile_(layout.tile_rows * row_size()) {
    file_.rdbuf()->pubsetbuf(nullptr, 0);
    file_.open(path, std::ios::in | std::ios::out | std::ios::binary);
    require_good();
  }

  template <class Real>
  void write(const VisibilityBlock<Real>& block) {
    const BlockRange& whole = block.range;
    const std::int64_t end_row = whole.first_row + whole.rows, end_channel = whole.first_channel + whole.channels;
    for (BlockRange piece{whole.first_row}; piece.first_row < end_row; piece.first_row += piece.rows) {
      piece.rows = std::min(layout_.tile_rows - piece.first_row % layout_.tile_rows, end_row - piece.first_row);
      for (piece.first_channel = whole.first_channel; piece.first_channel < end_channel;) {
        piece.channels = std::min(layout_.tile_channels - piece.first_channel % layout_.tile_channels,
                                  end_channel - piece.first_channel);
        write_within_tile(block, piece);
        piece.first_channel += piece.channels;
      }
    }
  }

  /// As (row, correlation).
  std::vector<Sample> read_first_channel(std::int64_t rows) {
    std::vector<Sample> samples(rows * layout_.correlations);
    for (std::int64_t row = 0; row < rows; ++row) {
      file_.seekg(offset_of(row, 0))
          .read(reinterpret_cast<char*>(&samples[row * layout_.correlations]),
                layout_.correlations * std::int64_t{sizeof(Sample)});
    }
    require_good();
    return samples;
  }

 private:
  std::int64_t row_size() const { return layout_.tile_channels * layout_.correlations; }

  /// Of the row, in the tile that holds the channel.
  std::int64_t offset_of(std::int64_t row, std::int64_t channel) const {
    const std::int64_t across = (layout_.channels + layout_.tile_channels - 1) / layout_.tile_channels;
    const std::int64_t tile = row / layout_.tile_rows * across + channel / layout_.tile_channels;
    return (tile * layout_.tile_rows + row % layout_.tile_rows) * row_size() * std::int64_t{sizeof(Sample)};
  }

  template <class Real>
  void write_within_tile(const VisibilityBlock<Real>& block, const BlockRange& piece) {
    const std::int64_t row_bytes = row_size() * std::int64_t{sizeof(Sample)};
    const std::int64_t offset = offset_of(piece.first_row, piece.first_channel);
    char* const bytes = reinterpret_cast<char*>(tile_.data());
    if (piece.channels < layout_.tile_channels) file_.seekg(offset).read(bytes, piece.rows * row_bytes);

    const BlockRange& whole = block.range;
    for (std::int64_t row = 0; row < piece.rows; ++row) {
      const std::int64_t cell =
          (piece.first_row + row - whole.first_row) * whole.channels + piece.first_channel - whole.first_channel;
      const auto first = block.vis.begin() + cell * layout_.correlations;
      std::transform(first, first + piece.channels * layout_.correlations,
                     &tile_[row * row_size() + piece.first_channel % layout_.tile_channels * layout_.correlations],
                     [](std::complex<Real> value) { return Sample(value); });
    }
    file_.seekp(offset).write(bytes, piece.rows * row_bytes);
    require_good();
  }

  void require_good() const {
    if (!file_) throw Error(name_ + ": cannot be written: " + std::strerror(errno));
  }

  std::string name_;
  Layout layout_;
  std::vector<Sample> tile_;
  std::fstream file_;
};

}  // namespace fringekit::detail::ms
