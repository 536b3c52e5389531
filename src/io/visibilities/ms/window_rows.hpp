#pragma once

#include <vector>

#include "io/visibilities/ms/tables.hpp"
#include "io/visibilities/scan_layout.hpp"
#include "io/visibilities/tile_file.hpp"

namespace fringekit::detail::ms {

/// Where the samples of a new set go. Its rows run through the scans, within each through the windows, and within each
/// of those through the scan's own rows. Windows with equally many channels share a cube of tiles, which has its rows
/// in the same order.
class WindowRows {
 public:
  struct Cube {
    std::int64_t channels = 0;
    std::int64_t windows = 0;
    std::int64_t rows = 0;
    IPosition tile{};

    TileFile::Layout layout() const { return {8 * sizeof(casacore::Complex), tile[0], channels, tile[1], tile[2]}; }

    std::uintmax_t bytes() const {
      const auto tiles = [](std::int64_t extent, std::int64_t each) { return (extent + each - 1) / each; };
      return tiles(channels, tile[1]) * tiles(rows, tile[2]) * tile.product() * sizeof(casacore::Complex);
    }
  };

  struct Place {
    std::size_t window = 0;
    std::size_t cube = 0;
    BlockRange in_table;  ///< Its channels are counted from the window's first.
    std::int64_t first_row_in_cube = 0;
  };

  WindowRows() = default;

  /// If the `first` block is narrower than its window, so are the tiles, and no block reads back what others wrote.
  WindowRows(const VisibilityHeader& header, ScanLayout layout, const BlockRange& first) : layout_(std::move(layout)) {
    for (const ScanLayout::Channels& window : layout_.windows) {
      std::size_t cube = 0;
      while (cube < cubes_.size() && cubes_[cube].channels != window.count) ++cube;
      if (cube == cubes_.size()) cubes_.push_back({window.count});
      windows_.push_back({cube, cubes_[cube].windows++});
    }
    const bool in_bands = first.channels < layout_.windows[layout_.window_of(first)].count;
    for (Cube& cube : cubes_) {
      cube.rows = cube.windows * header.rows;
      const std::int64_t width = in_bands ? std::min(first.channels, cube.channels) : cube.channels;
      cube.tile = tile_shape(size_of(header.correlations), width, cube.rows);
    }
  }

  /// In the order of their first rows.
  const std::vector<Cube>& cubes() const { return cubes_; }

  Place place_of(const BlockRange& range) const {
    const ScanLayout::Rows& scan = layout_.scans[layout_.scan_of(range)];
    const std::size_t window = layout_.window_of(range);
    const auto row_among = [&](std::int64_t windows, std::int64_t index) {
      return scan.first * windows + index * scan.count + range.first_row - scan.first;
    };
    const InCube& own = windows_[window];
    return {window,
            own.cube,
            {row_among(size_of(windows_), static_cast<std::int64_t>(window)), range.rows,
             range.first_channel - layout_.windows[window].first, range.channels},
            row_among(cubes_[own.cube].windows, own.index)};
  }

  /// Calls `visit(scan, place)` for the whole of each scan in each window, in the table's order.
  template <class Visit>
  void each_run(Visit visit) const {
    for (std::size_t scan = 0; scan < layout_.scans.size(); ++scan) {
      for (const ScanLayout::Channels& window : layout_.windows) {
        visit(scan, place_of({layout_.scans[scan].first, layout_.scans[scan].count, window.first, window.count}));
      }
    }
  }

 private:
  struct InCube {
    std::size_t cube;
    std::int64_t index;
  };

  ScanLayout layout_;
  std::vector<Cube> cubes_;
  std::vector<InCube> windows_;
};

}  // namespace fringekit::detail::ms
