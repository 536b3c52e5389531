// Updates one column of a Measurement Set in place.

#include <casacore/tables/DataMan/StandardStManAccessor.h>
#include <casacore/tables/DataMan/TiledStManAccessor.h>
#include <fmt/format.h>

#include "io/ms/main_table.hpp"
#include "io/ms/update.hpp"
#include "io/sets/crash_report.hpp"

namespace fringekit::detail {
namespace ms {
namespace {

constexpr const char* provenance_keyword = "FRINGEKIT_PROVENANCE";

class UpdatedTable final : public MainTable, public FileUpdate {
 public:
  UpdatedTable(const std::filesystem::path& path, std::unique_ptr<Update> update)
      : MainTable(path), update_(std::move(update)) {}
  ~UpdatedTable() override {
    // The shadow must be closed before its folder is removed.
    vis_.reference(ArrayColumn<Complex>());
    cells_ = Table();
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
    parts[patch.part].encoding.is_plain() ? put(patch, vis) : put_converted(patch, vis);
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
  void writing(Work work) const {
    const CrashReport report(name, CrashReport::Doing::writing);
    try {
      translated<Error>(name + ": cannot be written", work);
    } catch (const Error&) {
      if (cells_.isMarkedForDelete()) abandon(cells_);
      throw;
    }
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

  void put(const Patch& patch, const Complex* vis) {
    writing([&] { vis_.putColumnRange(row_slicer(patch.rows), array_on(vis, shape_of(patch))); });
  }

  template <class Real>
  void put_converted(const Patch& patch, const std::complex<Real>* vis) {
    in_pieces(patch, [&](const Patch& piece, std::vector<Complex>& narrow, std::int64_t at) {
      for (std::size_t k = 0; k < narrow.size(); ++k) narrow[k] = Complex(vis[at + k]);
      parts[patch.part].encoding.encode(narrow.data(), piece.rows.count, piece.first_channel, piece.channels);
      put(piece, narrow.data());
    });
  }

  void require_room(const std::string& column) const {
    const std::filesystem::path probe = (table_.tableName() + "/fringekit.room").c_str();
    const std::string fault = reserve_room(probe, empty_samples_ * sizeof(Complex));
    std::remove(probe.c_str());
    if (!fault.empty()) throw InputError(fmt::format("{}: the column {} {}", name, column, fault));
  }

  std::unique_ptr<Update> update_;
  double empty_samples_ = 0;  // Of the column to be updated.
};

}  // namespace
}  // namespace ms

std::shared_ptr<VisibilityFile> open_measurement_set(const std::filesystem::path& path, FileAccess access) {
  const std::string unopened = path.string() + ": cannot be opened";
  if (access == FileAccess::read) {
    return ms::translated<InputError>(unopened, [&] { return std::make_shared<ms::MainTable>(path); });
  }
  auto update = ms::translated<InputError>(path.string() + ": cannot be written",
                                           [&] { return std::make_unique<ms::Update>(path); });
  return ms::translated<InputError>(unopened,
                                    [&] { return std::make_shared<ms::UpdatedTable>(path, std::move(update)); });
}

}  // namespace fringekit::detail
