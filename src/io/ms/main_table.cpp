// Reads the rows of a Measurement Set, and updates one of its columns in place.

#include <casacore/tables/DataMan/StandardStManAccessor.h>
#include <casacore/tables/DataMan/TiledStManAccessor.h>
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "fringekit/astro/frame.hpp"
#include "io/ms/update.hpp"
#include "io/sets/crash_report.hpp"

namespace fringekit::detail {
namespace ms {
namespace {

using casacore::Complex;

constexpr const char* mark_keyword = "FRINGEKIT_PREDICTION";
constexpr const char* provenance_keyword = "FRINGEKIT_PROVENANCE";

template <class T>
std::vector<T> scalars(const ScalarColumn<T>& column, const RowRun& run) {
  return column.getColumnRange(row_slicer(run)).tovector();
}

Table open_table(const std::filesystem::path& path) {
  return {table_name(path), casacore::TableLock(casacore::TableLock::AutoNoReadLocking), Table::Old, tile_cache()};
}

std::unique_ptr<Update> update_for(const std::filesystem::path& path, FileAccess access) {
  if (access == FileAccess::read) return nullptr;
  return translated<InputError>(path.string() + ": cannot be written", [&] { return std::make_unique<Update>(path); });
}

/// Unlike a selection from another table, or a joining of several.
bool stores_its_columns(const Table& table) {
  return table.isRootTable() && table.getPartNames()[0] == table.tableName();
}

std::string manager_type(const Table& table, const std::string& column) {
  return table.findDataManager(column, true)->dataManagerType();
}

bool is_tiled(const Table& table, const std::string& column) {
  return manager_type(table, column).rfind("Tiled", 0) == 0;
}

class MainTable final : public VisibilityFile {
 public:
  MainTable(const std::filesystem::path& path, FileAccess access)
      : update_(update_for(path, access)), table_(open_table(path)), cells_(table_) {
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
    reading([&] {
      attach(cells_, column);
      for (const Part& part : parts) {
        if (part.rows.size() > 0) is_defined(vis_, part, part.rows.front());
      }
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

  void require_updatable(const std::string& column) override {
    const auto refuse = [&](const std::string& fault) {
      throw InputError(fmt::format("{}: the column {} {}", name, column, fault));
    };
    if (!stores_its_columns(table_)) refuse("belongs to the tables that this one selects or joins; predict into those");
    if (table_.storageOption().option() != casacore::StorageOption::SepFile) {
      refuse("would share one file with all the others; predict into a copy of the set with separate files");
    }
    empty_samples_ = column_samples();
    if (!table_.tableDesc().isColumn(column)) return;
    if (!has(column)) refuse("does not hold visibilities");
    reading([&] {
      if (const std::string type = manager_type(table_, column); type != "StandardStMan" && !is_tiled(table_, column)) {
        refuse("is stored by " + type + ", and cannot be updated in place; choose a new --column");
      }
      empty_samples_ = count_empty_samples(ArrayColumn<Complex>(table_, column));
    });
  }

  void prepare(const std::string& column, const std::string& mark, const std::string& provenance) override {
    const bool added = !has(column), grows = empty_samples_ > 0;
    if (grows) require_room(column);
    writing([&] {
      const std::filesystem::path index =
          grows && !added ? table_.findDataManager(column, true)->fileName().c_str() : "";
      if (added) update_->record_rows();
      update_->change(index.filename(), [&](Table& next) {
        if (added) add_column(next, column, parts);
        if (grows) define_cells(next, column, parts);
        casacore::TableColumn marked(next, column);
        marked.rwKeywordSet().define(mark_keyword, mark);
        marked.rwKeywordSet().define(provenance_keyword, provenance);
      });
      attach(update_->open(), column);
    });
    if (added) columns.push_back(column);
  }

  void write(const Patch& patch, const Complex* vis) override {
    scale_ == 1 ? put(patch, vis) : put_converted(patch, vis);
  }

  void write(const Patch& patch, const std::complex<double>* vis) override { put_converted(patch, vis); }

  // Flushing the whole table would also rewrite the column's index, unless its cells lie in a file apart.
  void flush() override {
    writing([&] {
      if (is_tiled(cells_, column_)) return casacore::ROTiledStManAccessor(cells_, column_, true).clearCaches();
      if ((vis_.columnDesc().options() & casacore::ColumnDesc::Direct) == 0) return cells_.flush();
      casacore::ROStandardStManAccessor(cells_, column_, true).clearCache();
    });
  }

  void set_mark(const std::string& mark) override {
    writing([&] {
      attach(open_table(table_.tableName().c_str()), column_);
      update_->change(
          "", [&](Table& next) { casacore::TableColumn(next, column_).rwKeywordSet().define(mark_keyword, mark); });
    });
  }

 private:
  template <class Work>
  void reading(Work work) const {
    translated<InputError>(name + ": cannot be read", work);
  }

  template <class Work>
  void writing(Work work) const {
    const CrashReport report(name, CrashReport::Doing::writing);
    try {
      translated<Error>(name + ": cannot be written", work);
    } catch (const Error&) {
      if (cells_.isMarkedForDelete()) abandon(cells_);
      throw;
    }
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

  void attach(const Table& table, const std::string& column) {
    vis_.attach(table, column);
    cells_ = table;
    column_ = column;
  }

  /// Throws InputError if the cell holds something of another shape than its window's.
  bool is_defined(const ArrayColumn<Complex>& column, const Part& part, std::int64_t row) const {
    if (!column.isDefined(row)) return false;
    const IPosition shape = column.shape(row);
    if (shape.isEqual(cell_shape(part.header))) return true;
    throw InputError(fmt::format("{}: row {} of {} has the shape {}, but window {} has (correlations, channels) {}",
                                 name, row, column.columnDesc().name().c_str(), shape.toString().c_str(),
                                 part.header.window, cell_shape(part.header).toString().c_str()));
  }

  double count_empty_samples(const ArrayColumn<Complex>& column) const {
    double empty = 0;
    for (const Part& part : parts) {
      const std::int64_t rows =
          column.columnDesc().isFixedShape() ? std::min<std::int64_t>(part.rows.size(), 1) : part.rows.size();
      part.rows.each(0, rows, [&](const RowRun& run, std::int64_t) {
        for (std::int64_t k = 0; k < run.count; ++k) {
          if (!is_defined(column, part, run[k])) empty += static_cast<double>(cell_shape(part.header).product());
        }
      });
    }
    return empty;
  }

  /// casacore would read zeros from past the end of a truncated file.
  void require_whole_tiles(const std::string& column) const {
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

  std::int64_t correlations(const Patch& patch) const { return size_of(parts[patch.part].header.correlations); }
  std::int64_t samples(const Patch& patch) const { return patch.rows.count * patch.channels * correlations(patch); }
  IPosition shape_of(const Patch& patch) const { return {correlations(patch), patch.channels, patch.rows.count}; }

  template <class T>
  void get(const ArrayColumn<T>& column, const Patch& patch, T* values) const {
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

  void require_room(const std::string& column) const {
    const std::filesystem::path probe = (table_.tableName() + "/fringekit.room").c_str();
    const std::string fault = reserve_room(probe, empty_samples_ * sizeof(Complex));
    std::remove(probe.c_str());
    if (!fault.empty()) throw InputError(fmt::format("{}: the column {} {}", name, column, fault));
  }

  std::unique_ptr<Update> update_;
  Table table_;
  Table cells_;  // That of `vis_`, which is a shadow while the column is being written.
  ScalarColumn<int> antenna1_, antenna2_;
  ScalarColumn<double> time_, interval_;
  ScalarColumn<bool> flag_row_;
  ArrayColumn<double> uvw_;
  ArrayColumn<bool> flags_;
  ArrayColumn<float> row_weights_, weights_;
  ArrayColumn<Complex> vis_;
  std::string column_;
  float scale_ = 1;           // Brings the samples to the convention in which XX = YY = I.
  double empty_samples_ = 0;  // Of the column to be updated.
  std::map<std::pair<int, double>, ApparentCentre> centres_;  // By field and time.
};

}  // namespace
}  // namespace ms

std::shared_ptr<VisibilityFile> open_measurement_set(const std::filesystem::path& path, FileAccess access) {
  return ms::translated<InputError>(path.string() + ": cannot be opened",
                                    [&] { return std::make_shared<ms::MainTable>(path, access); });
}

}  // namespace fringekit::detail
