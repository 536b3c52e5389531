#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "io/files/descriptor.hpp"

namespace fringekit::detail {

/// An array of (row, channel, correlation) that lies plainly in a file. Reading and writing it there is several times
/// faster than through casacore or HDF5, and several threads may read at once. The file has whole tiles, across the
/// band and then down the rows, each with all the correlations. A contiguous HDF5 dataset is one tile.
class TileFile {
 public:
  struct Layout {
    std::int64_t value_bits = 0;  ///< In the host's byte order. casacore packs flags to 1 bit, from the lowest up.
    std::int64_t correlations = 0;
    std::int64_t channels = 0;
    std::int64_t tile_channels = 0;
    std::int64_t tile_rows = 0;  ///< 0 if one tile has them all.
    std::int64_t first_byte = 0;
  };

  /// Some channels of some of the array's rows.
  struct Cells {
    std::vector<std::int64_t> rows;
    std::int64_t first_channel = 0;
    std::int64_t channels = 1;
  };

  /// The file exists, with its full length. `flags` is O_RDONLY or O_RDWR, and messages call the file `name`.
  TileFile(const std::filesystem::path& path, int flags, const std::string& name, const Layout& layout);

  /// How many rows of the cells one thread should read at a time.
  std::int64_t chunk_rows(const Cells& cells) const;

  /// Reads `count` of the cells' rows from `first` into their place in `values`, which has room for all the cells.
  /// Complex numbers may be stored in either precision. Throws InputError if the file ends too soon.
  template <class T>
  void read(const Cells& cells, std::int64_t first, std::int64_t count, T* values) const;
  /// Reads all the cells, on several threads if they are many.
  void read(const Cells& cells, std::complex<float>* values) const;
  /// The file must hold complex numbers in single precision.
  template <class T>
  void write(const Cells& cells, const T* values) const;

 private:
  struct Span;

  template <class Visit>
  void each_span(const Cells& cells, std::int64_t first, std::int64_t count, Visit visit) const;
  void read_bytes(const Span& span, void* bytes) const;

  Descriptor file_;
  std::string name_;
  Layout layout_;
};

/// Where some cells of a column lie. `file` is null if they must be left to the format's library.
struct PlainCells {
  const TileFile* file = nullptr;
  TileFile::Cells cells{};
};

}  // namespace fringekit::detail
