// Reads the rows of a Measurement Set, and updates one of its columns in place.

#include <casacore/tables/DataMan/TiledColumnStMan.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>
#include <casacore/tables/DataMan/TiledStManAccessor.h>
#include <casacore/tables/Tables/ArrColDesc.h>
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "fringekit/astro/frame.hpp"
#include "io/ms/tables.hpp"

namespace fringekit::detail {
namespace ms {
namespace {

using casacore::Complex;

constexpr const char* mark_keyword = "FRINGEKIT_PREDICTION";

template <class T>
std::vector<T> scalars(const ScalarColumn<T>& column, const RowRun& run) {
  return column.getColumnRange(row_slicer(run)).tovector();
}

Table open_table(const std::filesystem::path& path, FileAccess access) {
  using casacore::TableLock;
  const std::string name = std::filesystem::absolute(path).string();
  if (access == FileAccess::read) return {name, TableLock(TableLock::AutoNoReadLocking), Table::Old, tile_cache()};
  if (!Table::isWritable(name)) throw InputError(path.string() + ": cannot be written: Permission denied");
  // A lock that comes and goes would rewrite the table's index each time.
  return {name, TableLock(TableLock::PermanentLocking), Table::Update, tile_cache()};
}

class MainTable final : public VisibilityFile {
 public:
  MainTable(const std::filesystem::path& path, FileAccess access) : table_(open_table(path, access)) {
    name = path.string();
    find_parts(Subtables(table_, name));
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
    const bool summed = text_keyword(table_.keywordSet(), "pyuvdata_polconv") == "sum";
    if (summed && table_.nrow() > 0 && parts[0].header.correlations[0] < Correlation::i) scale_ = 2;
  }

  void select(const std::string& column) override {
    column_ = column;
    reading([&] {
      vis_.attach(table_, column);
      require_shapes(vis_);
    });
  }

  std::string mark(const std::string& column) const override {
    return text_keyword(table_.tableDesc()[column].keywordSet(), mark_keyword);
  }

  void read_rows(std::size_t part, const RowRun& run, VisibilityRow* rows) override {
    reading([&] { fill_rows(parts[part].header, run, rows); });
  }

  void read(const Patch& patch, Complex* vis) override {
    reading([&] { get(vis_, patch, vis); });
    if (scale_ != 1) std::for_each_n(vis, samples(patch), [&](Complex& value) { value *= scale_; });
  }

  void read(const Patch& patch, std::complex<double>* vis) override {
    in_pieces(patch, [&](const Patch& piece, std::vector<Complex>& narrow, std::int64_t at) {
      read(piece, narrow.data());
      std::copy(narrow.begin(), narrow.end(), vis + at);
    });
  }

  void read_weights(const Patch& patch, float* weights) override {
    reading([&] { fill_weights(patch, weights); });
  }

  void read_flags(const Patch& patch, std::uint8_t* flags) override {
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

  void require_updatable(const std::string& column) const override {
    const auto refuse = [&](const char* fault) {
      throw InputError(fmt::format("{}: the column {} {}", name, column, fault));
    };
    if (!table_.tableDesc().isColumn(column)) {
      if (!table_.isRootTable()) refuse("cannot be added to a selection from another table; add it to that one");
      return;
    }
    if (!has(column)) refuse("does not hold visibilities");
    if (!table_.isColumnWritable(column)) refuse("cannot be written");
    reading([&] {
      if (manager_type(column).rfind("Dysco", 0) == 0) refuse("is compressed, and cannot be updated in place");
      require_shapes(ArrayColumn<Complex>(table_, column));
    });
  }

  void prepare(const std::string& column, const std::string& mark) override {
    const bool added = !has(column);
    if (added) require_reservable(std::filesystem::path(table_.tableName().c_str()) / "room.next", column);
    writing([&] {
      try {
        if (added) add_column(column);
        select(column);
        define_cells();
        tiled_ = manager_type(column).rfind("Tiled", 0) == 0;
        if (this->mark(column) != mark) set_mark(mark);
      } catch (...) {
        // Closing the table would record a column whose storage is not there, and nothing could open it again.
        if (added && table_.tableDesc().isColumn(column)) table_.removeColumn(column);
        throw;
      }
    });
  }

  void write(const Patch& patch, const Complex* vis) override {
    scale_ == 1 ? put(patch, vis) : put_converted(patch, vis);
  }

  void write(const Patch& patch, const std::complex<double>* vis) override { put_converted(patch, vis); }

  // Flushing the table would empty and rewrite a tiled column's index, without which no column can be opened.
  void flush() override {
    writing([&] { tiled_ ? casacore::ROTiledStManAccessor(table_, column_, true).clearCaches() : table_.flush(); });
  }

  void set_mark(const std::string& mark) override {
    writing([&] {
      vis_.rwKeywordSet().define(mark_keyword, mark);
      table_.flush();
    });
  }

 private:
  template <class Work>
  void reading(Work work) const {
    translated<InputError>(name + ": cannot be read", work);
  }

  template <class Work>
  void writing(Work work) const {
    translated<Error>(name + ": cannot be written", work);
  }

  void find_parts(const Subtables& subtables) {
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
        if (is_new) entry->second.header = subtables.header(fields[k], descriptions[k]);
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
    if (parts.empty()) parts.push_back({subtables.empty_header(), {}});
  }

  static IPosition cell_shape(const VisibilityHeader& header) {
    return {size_of(header.correlations), size_of(header.frequency_hz)};
  }

  void require_shapes(const ArrayColumn<Complex>& column) const {
    for (const Part& part : parts) {
      if (part.rows.size() == 0 || !column.isDefined(part.rows.front())) continue;
      const IPosition shape = column.shape(part.rows.front());
      if (shape.isEqual(cell_shape(part.header))) continue;
      throw InputError(fmt::format("{}: row {} of {} has the shape {}, but window {} has (correlations, channels) {}",
                                   name, part.rows.front(), column.columnDesc().name().c_str(),
                                   shape.toString().c_str(), part.header.window,
                                   cell_shape(part.header).toString().c_str()));
    }
  }

  std::string manager_type(const std::string& column) const {
    return table_.findDataManager(column, true)->dataManagerType();
  }

  /// casacore would read zeros from past the end of a truncated file.
  void require_whole_tiles(const std::string& column) const {
    if (!table_.isRootTable() || manager_type(column).rfind("Tiled", 0) != 0) return;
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

  std::int64_t correlations(const Patch& patch) const { return size_of(parts[patch.part].header.correlations); }
  std::int64_t samples(const Patch& patch) const { return patch.rows.count * patch.channels * correlations(patch); }
  IPosition shape_of(const Patch& patch) const { return {correlations(patch), patch.channels, patch.rows.count}; }

  template <class T>
  void get(const ArrayColumn<T>& column, const Patch& patch, T* values) const {
    casacore::Array<T> array = array_on(values, shape_of(patch));
    if (patch.channels == size_of(parts[patch.part].header.frequency_hz)) {
      return column.getColumnRange(row_slicer(patch.rows), array);
    }
    const Slicer channels(IPosition{0, patch.first_channel}, IPosition{correlations(patch), patch.channels});
    column.getColumnRange(row_slicer(patch.rows), channels, array);
  }

  void put(const Patch& patch, const Complex* vis) {
    writing([&] { vis_.putColumnRange(row_slicer(patch.rows), array_on(vis, shape_of(patch))); });
  }

  /// Calls `visit(piece, room for its samples, samples before it)` for a few rows at a time.
  template <class Visit>
  void in_pieces(const Patch& patch, Visit visit) const {
    const std::int64_t row_size = samples(patch) / patch.rows.count;
    const std::int64_t most = std::max<std::int64_t>((1 << 17) / row_size, 1);
    std::vector<Complex> room;
    for (std::int64_t done = 0; done < patch.rows.count; done += most) {
      Patch piece = patch;
      piece.rows = {patch.rows[done], std::min(most, patch.rows.count - done), patch.rows.stride};
      room.resize(samples(piece));
      visit(piece, room, done * row_size);
    }
  }

  template <class Real>
  void put_converted(const Patch& patch, const std::complex<Real>* vis) {
    in_pieces(patch, [&](const Patch& piece, std::vector<Complex>& narrow, std::int64_t at) {
      for (std::size_t k = 0; k < narrow.size(); ++k) narrow[k] = Complex(vis[at + k]) / scale_;
      put(piece, narrow.data());
    });
  }

  ApparentCentre centre_at(const VisibilityHeader& header, double seconds, const JulianDate& time) {
    constexpr std::size_t most_kept = 1 << 14;
    if (centres_.size() > most_kept) centres_.clear();
    const auto [entry, is_new] = centres_.try_emplace({header.field, seconds});
    if (is_new) {
      entry->second = ObserverFrame(time, header.earth, header.telescope.centre_itrf_m)
                          .apparent_centre(header.phase_centre.value_or(Direction{}));
    }
    return entry->second;
  }

  void fill_rows(const VisibilityHeader& header, const RowRun& run, VisibilityRow* rows) {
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

  bool has_spectrum(std::int64_t row) const {
    return !weights_.isNull() && weights_.isDefined(row) && weights_.shape(row).product() > 0;
  }

  /// WEIGHT_SPECTRUM may be empty in some rows or all, and WEIGHT then holds for every channel.
  void fill_weights(const Patch& patch, float* weights) const {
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

  void require_reservable(const std::filesystem::path& probe, const std::string& column) const {
    const std::string fault = reserve_room(probe, column_samples() * sizeof(Complex));
    std::filesystem::remove(probe);
    if (!fault.empty()) throw InputError(fmt::format("{}: the column {} {}", name, column, fault));
  }

  /// With a storage manager of its own, so that no other column's file is touched.
  void add_column(const std::string& column) {
    const IPosition cell = cell_shape(parts[0].header);
    const IPosition tile = tile_shape(cell[0], cell[1], static_cast<std::int64_t>(table_.nrow()));
    const std::string manager = "FringekitTiled" + column;
    const char* const comment = "Predicted visibilities";
    if (std::all_of(parts.begin(), parts.end(), [&](const Part& part) { return cell_shape(part.header) == cell; })) {
      table_.addColumn(casacore::ArrayColumnDesc<Complex>(column, comment, cell, casacore::ColumnDesc::FixedShape),
                       casacore::TiledColumnStMan(manager, tile));
    } else {
      table_.addColumn(casacore::ArrayColumnDesc<Complex>(column, comment, 2),
                       casacore::TiledShapeStMan(manager, tile));
    }
    ArrayColumn<Complex>(table_, column)
        .rwKeywordSet()
        .define("QuantumUnits", casacore::Vector<casacore::String>(1, "Jy"));
    columns.push_back(column);
  }

  void define_cells() {
    if (vis_.columnDesc().isFixedShape()) return;
    // The rows go in the file's order: a tiled column takes new cells slowly in any other.
    const ScalarColumn<int> description_of(table_, "DATA_DESC_ID");
    std::map<int, IPosition> shapes;
    for (const Part& part : parts) shapes.emplace(description_of(part.rows.front()), cell_shape(part.header));
    const auto rows = static_cast<std::int64_t>(table_.nrow());
    for (std::int64_t row = 0; row < rows; ++row) {
      if (vis_.isDefined(row)) continue;
      const IPosition& shape = shapes.at(description_of(row));
      vis_.setShape(row, shape, tile_shape(shape[0], shape[1], rows));
      vis_.put(row, casacore::Array<Complex>(shape, Complex()));
    }
  }

  Table table_;
  ScalarColumn<int> antenna1_, antenna2_;
  ScalarColumn<double> time_, interval_;
  ScalarColumn<bool> flag_row_;
  ArrayColumn<double> uvw_;
  ArrayColumn<bool> flags_;
  ArrayColumn<float> row_weights_, weights_;
  ArrayColumn<Complex> vis_;
  std::string column_;
  float scale_ = 1;  // Brings the samples to the convention in which XX = YY = I.
  bool tiled_ = false;
  std::map<std::pair<int, double>, ApparentCentre> centres_;  // By field and time.
};

}  // namespace
}  // namespace ms

std::shared_ptr<VisibilityFile> open_measurement_set(const std::filesystem::path& path, FileAccess access) {
  return ms::translated<InputError>(path.string() + ": cannot be opened",
                                    [&] { return std::make_shared<ms::MainTable>(path, access); });
}

}  // namespace fringekit::detail
