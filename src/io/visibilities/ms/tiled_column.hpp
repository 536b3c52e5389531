#pragma once

#include <map>
#include <memory>

#include "io/visibilities/ms/tables.hpp"
#include "io/visibilities/tile_file.hpp"

namespace casacore {
class TiledStMan;
class TSMCube;
}  // namespace casacore

namespace fringekit::detail::ms {

/// Unlike a selection from another table, or a joining of several.
bool stores_its_columns(const Table& table);
std::string manager_type(const Table& table, const std::string& column);
bool is_tiled(const Table& table, const std::string& column);

/// Finds where a column's cells lie in the files of a TiledColumnStMan or a TiledShapeStMan. It finds nothing in any
/// other column. The table must outlive it, and messages call that `name`.
class TiledColumn {
 public:
  TiledColumn() = default;
  TiledColumn(const Table& table, const std::string& column, std::string name);

  /// Takes at least one of the table's rows. It finds nothing unless each of them has a cell of this shape.
  PlainCells find(TileFile::Cells cells, const IPosition& shape) const;

 private:
  std::unique_ptr<TileFile> open(const casacore::TSMCube& cube) const;

  casacore::TiledStMan* manager_ = nullptr;
  std::string name_;
  mutable std::map<const casacore::TSMCube*, std::unique_ptr<TileFile>> files_;  // A cube has the cells of one shape.
};

/// Throws InputError if a tiled column's files are too short, since casacore would read zeros from past their ends.
void require_whole_tiles(const Table& table, const std::string& column, const std::string& name);

}  // namespace fringekit::detail::ms
