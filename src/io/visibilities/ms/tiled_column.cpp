#include "io/visibilities/ms/tiled_column.hpp"

#include <casacore/casa/OS/HostInfo.h>
#include <casacore/tables/DataMan/TSMDataColumn.h>
#include <casacore/tables/DataMan/TSMFile.h>
#include <casacore/tables/DataMan/TiledStMan.h>
#include <casacore/tables/DataMan/TiledStManAccessor.h>
#include <fmt/format.h>

namespace fringekit::detail::ms {
namespace {

/// casacore tells where a cube lies only to derived classes.
struct CubePlace : casacore::TSMCube {
  static const casacore::TSMFile* file(const TSMCube& cube) { return cube.*&CubePlace::filePtr_p; }
  static std::int64_t first_byte(const TSMCube& cube) { return cube.*&CubePlace::fileOffset_p; }
};

bool has_tile_files(const Table& table, const std::string& column) {
  const bool in_own_files = table.storageOption().option() == casacore::StorageOption::SepFile;
  return stores_its_columns(table) && in_own_files && is_tiled(table, column);
}

}  // namespace

bool stores_its_columns(const Table& table) {
  return table.isRootTable() && table.getPartNames()[0] == table.tableName();
}

std::string manager_type(const Table& table, const std::string& column) {
  return table.findDataManager(column, true)->dataManagerType();
}

bool is_tiled(const Table& table, const std::string& column) {
  return manager_type(table, column).rfind("Tiled", 0) == 0;
}

TiledColumn::TiledColumn(const Table& table, const std::string& column, std::string name) : name_(std::move(name)) {
  if (!has_tile_files(table, column)) return;
  casacore::DataManager* const manager = table.findDataManager(column, true);
  const std::string type = manager->dataManagerType();
  if (type != "TiledColumnStMan" && type != "TiledShapeStMan") return;
  // The columns of one manager would share its tiles.
  if (manager->ncolumn() > 1 || manager->asBigEndian() != casacore::HostInfo::bigEndian()) return;
  manager_ = dynamic_cast<casacore::TiledStMan*>(manager);
}

std::unique_ptr<TileFile> TiledColumn::open(const casacore::TSMCube& cube) const {
  const IPosition &whole = cube.cubeShape(), &tile = cube.tileShape();
  // The size of a flag is given as 0 bytes.
  const std::int64_t bits = std::max(8 * manager_->getDataColumn(0)->tilePixelSize(), 1U);
  const bool is_plain = tile.size() == whole.size() && tile > 0 && tile[0] == whole[0] &&
                        cube.bucketSize() == (tile.product() * bits + 7) / 8;
  if (!is_plain || CubePlace::file(cube) == nullptr) return nullptr;
  const bool has_channels = whole.size() == 3;
  return std::make_unique<TileFile>(
      fmt::format("{}_TSM{}", manager_->fileName().c_str(), CubePlace::file(cube)->sequenceNumber()),
      manager_->table().isWritable() ? O_RDWR : O_RDONLY, name_,
      TileFile::Layout{bits, whole[0], has_channels ? whole[1] : 1, has_channels ? tile[1] : 1, tile.last(),
                       CubePlace::first_byte(cube)});
}

PlainCells TiledColumn::find(TileFile::Cells cells, const IPosition& shape) const {
  if (manager_ == nullptr) return {};
  IPosition place;
  const casacore::TSMCube* const cube = manager_->getHypercube(cells.rows.front(), place);
  const IPosition& whole = cube->cubeShape();
  if (whole.size() != shape.size() + 1 || !whole.getFirst(shape.size()).isEqual(shape)) return {};
  const auto [file, is_new] = files_.try_emplace(cube);
  if (is_new) file->second = open(*cube);
  if (file->second == nullptr) return {};
  // A cube has its rows in the order in which they were given their shapes, which is usually the table's.
  const bool in_order = manager_->canAccessColumn() && place.last() == cells.rows.front();
  const std::int64_t cube_rows = whole.last();
  for (std::int64_t& row : cells.rows) {
    if (!in_order && manager_->getHypercube(row, place) != cube) return {};
    if (!in_order) row = place.last();
    if (row < 0 || row >= cube_rows) return {};
  }
  return {file->second.get(), std::move(cells)};
}

void require_whole_tiles(const Table& table, const std::string& column, const std::string& name) {
  if (!has_tile_files(table, column)) return;
  const casacore::ROTiledStManAccessor tiles(table, column, true);
  std::uintmax_t needed = 0;
  for (unsigned cube = 0; cube < tiles.nhypercubes(); ++cube) {
    const IPosition &whole = tiles.getHypercubeShape(cube), &tile = tiles.getTileShape(cube);
    if (!whole.empty()) needed += ((whole + tile - 1) / tile).product() * tiles.getBucketSize(cube);
  }
  const std::string stem = table.findDataManager(column, true)->fileName() + "_TSM";
  std::uintmax_t stored = 0;
  for (unsigned file = 0; file <= tiles.nhypercubes(); ++file) {
    const std::filesystem::path path = stem + std::to_string(file);
    if (exists(path)) stored += file_size(path);
  }
  if (stored >= needed) return;
  throw InputError(fmt::format("{}: is truncated: {} has {} of its {} bytes", name, column, stored, needed));
}

}  // namespace fringekit::detail::ms
