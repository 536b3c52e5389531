#include "io/ms/main_table.hpp"

#include <casacore/tables/DataMan/TiledStManAccessor.h>
#include <fmt/format.h>

#include <cmath>

#include "fringekit/astro/frame.hpp"

namespace fringekit::detail::ms {
namespace {

template <class T>
std::vector<T> scalars(const ScalarColumn<T>& column, const RowRun& run) {
  return column.getColumnRange(row_slicer(run)).tovector();
}

}  // namespace

Table open_table(const std::filesystem::path& path) {
  return {table_name(path), casacore::TableLock(casacore::TableLock::AutoNoReadLocking), Table::Old, tile_cache()};
}

bool stores_its_columns(const Table& table) {
  return table.isRootTable() && table.getPartNames()[0] == table.tableName();
}

std::string manager_type(const Table& table, const std::string& column) {
  return table.findDataManager(column, true)->dataManagerType();
}

bool is_tiled(const Table& table, const std::string& column) {
  return manager_type(table, column).rfind("Tiled", 0) == 0;
}

MainTable::MainTable(const std::filesystem::path& path) : table_(open_table(path)), cells_(table_) {
  name = path.string();
  const Subtables subtables(table_, name);
  dialect_ = subtables.dialect();
  find_parts(subtables);
  const casacore::TableDesc& description = table_.tableDesc();
  for (const casacore::String& column : description.columnNames()) {
    if (description[column].isArray() && description[column].dataType() == casacore::TpComplex) {
      columns.push_back(column);
    }
  }
  for (const casacore::String& column : description.columnNames()) require_whole_tiles(column);
  antenna1_.attach(table_, "ANTENNA1");
  antenna2_.attach(table_, "ANTENNA2");
  time_.attach(table_, "TIME");
  interval_.attach(table_, "INTERVAL");
  uvw_.attach(table_, "UVW");
  flag_row_.attach(table_, "FLAG_ROW");
  flags_.attach(table_, "FLAG");
  row_weights_.attach(table_, "WEIGHT");
  if (description.isColumn("WEIGHT_SPECTRUM")) weights_.attach(table_, "WEIGHT_SPECTRUM");
}

void MainTable::select(const std::string& column) {
  reading([&] {
    attach(cells_, column);
    for (const Part& part : parts) {
      if (part.rows.size() > 0) is_defined(vis_, part, part.rows.front());
    }
  });
}

std::string MainTable::mark(const std::string& column) const {
  return text_keyword(table_.tableDesc()[column].keywordSet(), mark_keyword);
}

void MainTable::read_rows(std::size_t part, const RowRun& run, VisibilityRow* rows) {
  reading([&] { fill_rows(parts[part].header, run, rows); });
}

void MainTable::correct_rows(std::size_t /*part*/, std::vector<VisibilityRow>& rows) {
  if (!dialect_.conjugated) return;
  for (VisibilityRow& row : rows) row.uvw_m = {-row.uvw_m[0], -row.uvw_m[1], -row.uvw_m[2]};
}

void MainTable::read(const Patch& patch, Complex* vis) {
  reading([&] { get(vis_, patch, vis); });
  parts[patch.part].encoding.decode(vis, patch.rows.count, patch.first_channel, patch.channels);
}

void MainTable::read(const Patch& patch, std::complex<double>* vis) {
  in_pieces(patch, [&](const Patch& piece, std::vector<Complex>& narrow, std::int64_t at) {
    read(piece, narrow.data());
    std::copy(narrow.begin(), narrow.end(), vis + at);
  });
}

void MainTable::read_weights(const Patch& patch, float* weights) {
  reading([&] { fill_weights(patch, weights); });
}

void MainTable::read_flags(const Patch& patch, std::uint8_t* flags) {
  static_assert(sizeof(bool) == 1);
  reading([&] {
    get(flags_, patch, reinterpret_cast<bool*>(flags));
    const casacore::Vector<bool> whole_rows = flag_row_.getColumnRange(row_slicer(patch.rows));
    const std::int64_t row_size = samples(patch) / patch.rows.count;
    for (std::int64_t k = 0; k < patch.rows.count; ++k) {
      if (whole_rows[k]) std::fill_n(flags + k * row_size, row_size, 1);
    }
  });
}

void MainTable::find_parts(const Subtables& subtables) {
  constexpr std::int64_t rows_at_once = 1 << 16;
  const ScalarColumn<int> field_of(table_, "FIELD_ID");
  const ScalarColumn<int> description_of(table_, "DATA_DESC_ID");
  std::map<std::pair<int, int>, Part> found;
  const auto rows = static_cast<std::int64_t>(table_.nrow());
  for (std::int64_t first = 0; first < rows; first += rows_at_once) {
    const RowRun run{first, std::min(rows_at_once, rows - first)};
    const std::vector<int> fields = scalars(field_of, run);
    const std::vector<int> descriptions = scalars(description_of, run);
    for (std::int64_t k = 0; k < run.count; ++k) {
      const auto [entry, is_new] = found.try_emplace({fields[k], descriptions[k]});
      if (is_new) entry->second = subtables.part(fields[k], descriptions[k]);
      entry->second.rows.add(run[k], true);
      if (found.size() > most_parts) {
        throw InputError(fmt::format("{}: is past the limit of {} pairs of field and window", name, most_parts));
      }
    }
  }
  for (auto& [key, part] : found) {
    part.header.rows = part.rows.size();
    parts.push_back(std::move(part));
  }
  std::stable_sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) {
    return std::pair(a.header.field, a.header.window) < std::pair(b.header.field, b.header.window);
  });
  if (parts.empty()) parts.push_back(subtables.empty_part());
}

void MainTable::attach(const Table& table, const std::string& column) {
  vis_.attach(table, column);
  cells_ = table;
  column_ = column;
  const casacore::TableRecord& keywords = vis_.keywordSet();
  take_labels({column == "DATA", FloatWidth::single_precision, text_keyword(keywords, frame_keyword), "",
               text_keyword(keywords, "FRINGEKIT_PROVENANCE")});
}

bool MainTable::is_defined(const ArrayColumn<Complex>& column, const Part& part, std::int64_t row) const {
  if (!column.isDefined(row)) return false;
  const IPosition shape = column.shape(row);
  if (shape.isEqual(cell_shape(part.header))) return true;
  throw InputError(fmt::format("{}: row {} of {} has the shape {}, but window {} has (correlations, channels) {}", name,
                               row, column.columnDesc().name().c_str(), shape.toString().c_str(), part.header.window,
                               cell_shape(part.header).toString().c_str()));
}

void MainTable::require_whole_tiles(const std::string& column) const {
  if (!stores_its_columns(table_) || !is_tiled(table_, column)) return;
  const casacore::ROTiledStManAccessor tiles(table_, column, true);
  std::uintmax_t needed = 0;
  for (unsigned cube = 0; cube < tiles.nhypercubes(); ++cube) {
    const IPosition &whole = tiles.getHypercubeShape(cube), &tile = tiles.getTileShape(cube);
    if (!whole.empty()) needed += ((whole + tile - 1) / tile).product() * tiles.getBucketSize(cube);
  }
  const std::string stem = table_.findDataManager(column, true)->fileName() + "_TSM";
  std::uintmax_t stored = 0;
  for (unsigned file = 0; file <= tiles.nhypercubes(); ++file) {
    const std::filesystem::path path = stem + std::to_string(file);
    if (exists(path)) stored += file_size(path);
  }
  if (stored >= needed) return;
  throw InputError(fmt::format("{}: is truncated: {} has {} of its {} bytes", name, column, stored, needed));
}

template <class T>
void MainTable::get(const ArrayColumn<T>& column, const Patch& patch, T* values) const {
  // casacore would crash on an empty cell among tiles.
  for (std::int64_t k = column.columnDesc().isFixedShape() ? 0 : patch.rows.count; k-- > 0;) {
    if (column.isDefined(patch.rows[k])) continue;
    throw InputError(
        fmt::format("{}: row {} of {} holds nothing", name, patch.rows[k], column.columnDesc().name().c_str()));
  }
  casacore::Array<T> array = array_on(values, shape_of(patch));
  if (patch.channels == size_of(parts[patch.part].header.frequency_hz)) {
    return column.getColumnRange(row_slicer(patch.rows), array);
  }
  const Slicer channels(IPosition{0, patch.first_channel}, IPosition{correlations(patch), patch.channels});
  column.getColumnRange(row_slicer(patch.rows), channels, array);
}

ApparentCentre MainTable::centre_at(const VisibilityHeader& header, double seconds, const JulianDate& time) {
  constexpr std::size_t most_kept = 1 << 14;
  if (centres_.size() > most_kept) centres_.clear();
  const auto [entry, is_new] = centres_.try_emplace({header.field, seconds});
  if (is_new) {
    entry->second = ObserverFrame(time, header.earth, header.telescope.centre_itrf_m)
                        .apparent_centre(header.phase_centre.value_or(Direction{}));
  }
  return entry->second;
}

void MainTable::fill_rows(const VisibilityHeader& header, const RowRun& run, VisibilityRow* rows) {
  const auto antenna1 = scalars(antenna1_, run), antenna2 = scalars(antenna2_, run);
  const auto seconds = scalars(time_, run), interval = scalars(interval_, run);
  std::vector<double> uvw(3 * run.count);
  casacore::Array<double> array = array_on(uvw.data(), {3, run.count});
  uvw_.getColumnRange(row_slicer(run), array);
  const std::int64_t antennas = size_of(header.telescope.antennas);
  for (std::int64_t k = 0; k < run.count; ++k) {
    if (std::min(antenna1[k], antenna2[k]) < 0 || std::max(antenna1[k], antenna2[k]) >= antennas) {
      throw InputError(fmt::format("{}: row {} joins antennas {} and {}, but ANTENNA has {} rows", name, run[k],
                                   antenna1[k], antenna2[k], antennas));
    }
    if (!(std::abs(seconds[k]) < 1e11) || !std::isfinite(interval[k])) {
      throw InputError(fmt::format("{}: row {} has a TIME of {} and an INTERVAL of {}; expected seconds since 1858",
                                   name, run[k], seconds[k], interval[k]));
    }
    const double days = std::floor(seconds[k] / day_s);
    const JulianDate time{mjd_origin + days, (seconds[k] - days * day_s) / day_s};
    const bool as_before = k > 0 && seconds[k] == seconds[k - 1];
    rows[k] = {antenna1[k],
               antenna2[k],
               time,
               interval[k],
               {uvw[3 * k], uvw[3 * k + 1], uvw[3 * k + 2]},
               as_before ? rows[k - 1].centre : centre_at(header, seconds[k], time)};
  }
}

bool MainTable::has_spectrum(std::int64_t row) const {
  return !weights_.isNull() && weights_.isDefined(row) && weights_.shape(row).product() > 0;
}

void MainTable::fill_weights(const Patch& patch, float* weights) const {
  const std::int64_t width = correlations(patch);
  for (std::int64_t done = 0, end = 0; done < patch.rows.count; done = end) {
    const bool spectrum = has_spectrum(patch.rows[done]);
    while (end < patch.rows.count && has_spectrum(patch.rows[end]) == spectrum) ++end;
    Patch alike = patch;
    alike.rows = {patch.rows[done], end - done, patch.rows.stride};
    float* out = weights + done * patch.channels * width;
    if (spectrum) {
      get(weights_, alike, out);
      continue;
    }
    casacore::Array<float> by_row(IPosition{width, alike.rows.count});
    row_weights_.getColumnRange(row_slicer(alike.rows), by_row);
    for (std::int64_t cell = 0; cell < alike.rows.count * patch.channels; ++cell) {
      out = std::copy_n(by_row.data() + cell / patch.channels * width, width, out);
    }
  }
}

}  // namespace fringekit::detail::ms
