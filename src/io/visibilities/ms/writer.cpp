// Writes a new Measurement Set of one field and one window. casacore rewrites a table's indices in place, so of one
// that a killed run left, only the file with the tiles of DATA is trusted, and a new table is made round it.

#include <casacore/ms/MeasurementSets/MeasurementSet.h>
#include <casacore/tables/DataMan/IncrementalStMan.h>
#include <casacore/tables/DataMan/StandardStMan.h>
#include <casacore/tables/DataMan/TiledColumnStMan.h>
#include <casacore/tables/Tables/ArrColDesc.h>
#include <casacore/tables/Tables/SetupNewTab.h>

#include <cmath>
#include <fstream>
#include <functional>

#include "io/files/crash_report.hpp"
#include "io/visibilities/ms/clock.hpp"
#include "io/visibilities/ms/new_subtables.hpp"
#include "io/visibilities/ms/tables.hpp"
#include "io/visibilities/tile_file.hpp"
#include "io/visibilities/visibility_writer.hpp"
#include "model/noise_weights.hpp"

namespace fringekit::detail {
namespace ms {
namespace {

using casacore::Complex;
using casacore::String;

constexpr unsigned data_manager = 5;

TileFile::Layout layout_of(const VisibilityHeader& header, const IPosition& tile) {
  return {8 * sizeof(Complex), tile[0], size_of(header.frequency_hz), tile[1], tile[2]};
}

class Writer final : public VisibilityWriter {
 public:
  explicit Writer(std::string name) : name_(std::move(name)) {}

  // A table that is to be deleted is not flushed, which could fail.
  ~Writer() override {
    if (set_ == nullptr) return;
    data_.reset();
    if (place_.resumable) set_samples_aside();
    const CrashReport report(name_, CrashReport::Doing::writing);
    set_->markForDelete();
    set_.reset();
  }

  double check(const WritingPlace& place, const VisibilityHeader& header) const override {
    if (!header.phase_centre) {
      throw InputError(name_ + ": a Measurement Set needs a fixed phase centre; write a drift scan as .uvh5");
    }
    if (header.has_row_in_leap_second) {
      throw InputError(name_ +
                       ": the middle of an integration falls in a leap second, for which a Measurement Set has "
                       "no time; write .uvh5, or move observation.start");
    }
    const bool has_spectrum = NoiseWeights(header).varies_with_channel();
    if (!place.earlier_first_block)
      return file_bytes(header, sizeof(Complex) + 0.125 + (has_spectrum ? 2 * sizeof(float) : 0));

    const IPosition tile = tile_shape(size_of(header.correlations), place.earlier_first_block->channels, header.rows);
    const auto tiles = [](std::int64_t extent, std::int64_t each) { return (extent + each - 1) / each; };
    const std::uintmax_t expected =
        tiles(size_of(header.frequency_hz), tile[1]) * tiles(header.rows, tile[2]) * tile.product() * sizeof(Complex);
    std::error_code missing;
    if (file_size(earlier_samples(place.path), missing) != expected) {
      throw InputError(place.path.parent_path().string() + ": is damaged; start again with --overwrite");
    }
    return 0;
  }

  std::vector<Complex> kept_samples(const WritingPlace& place, const VisibilityHeader& header,
                                    std::int64_t rows) const override {
    const IPosition tile = tile_shape(size_of(header.correlations), place.earlier_first_block->channels, header.rows);
    std::vector<Complex> kept(rows * tile[0]);
    TileFile(earlier_samples(place.path), O_RDONLY, name_, layout_of(header, tile))
        .read({RowRun{0, rows}.list()}, kept.data());
    return kept;
  }

  void begin(const WritingPlace& place, const VisibilityHeader& header) override {
    place_ = place;
    place_.path = absolute(place.path);
    header_ = header;
    weights_ = NoiseWeights(header);
    if (!place.earlier_first_block) return;
    set_samples_aside();
    remove_all(place_.path);
    writing([&] { create(*place.earlier_first_block); });
  }

  void write(const VisibilityBlock<float>& block) override { write_block(block); }
  void write(const VisibilityBlock<double>& block) override { write_block(block); }

  std::filesystem::path flush() override { return samples(place_.path); }

  void close() override {
    writing([&] {
      flag_whole_rows();
      write_subtables(*set_, header_, times_);
      set_->flush();
      set_.reset();
      data_.reset();
    });
  }

  std::string history_of(const std::filesystem::path& path) const override {
    return translated<InputError>(path.string(), [&] {
      const Table history((absolute(path) / "HISTORY").string(), casacore::TableLock::NoLocking);
      std::string text;
      for (const String& line : ScalarColumn<String>(history, "MESSAGE").getColumn()) text += line + "\n";
      return text;
    });
  }

 private:
  template <class Work>
  void writing(Work work) const {
    const CrashReport report(name_, CrashReport::Doing::writing);
    translated<Error>(name_ + ": cannot be written", work);
  }

  /// A storage manager's number is its place in the table's description, which `create` holds to this one.
  static std::filesystem::path samples(const std::filesystem::path& table) {
    return table / ("table.f" + std::to_string(data_manager) + "_TSM0");
  }
  static std::filesystem::path samples_aside(const std::filesystem::path& table) { return table.string() + ".samples"; }
  static std::filesystem::path earlier_samples(const std::filesystem::path& table) {
    std::error_code missing;
    return exists(samples_aside(table), missing) ? samples_aside(table) : samples(table);
  }

  /// Those that are aside already are the real ones, and the table is then one that was being made.
  void set_samples_aside() const {
    std::error_code ignored;
    if (!exists(samples_aside(place_.path), ignored)) rename(samples(place_.path), samples_aside(place_.path), ignored);
  }

  /// Makes each file of tiles one hole that reads as 0, since casacore leaves stray bytes at its end.
  void clear_tiles() const {
    for (const auto& file : std::filesystem::directory_iterator(place_.path)) {
      if (file.path().filename().string().find("_TSM") == std::string::npos) continue;
      const std::uintmax_t size = file.file_size();
      remove(file.path());
      std::ofstream(file.path()).close();
      resize_file(file.path(), size);
    }
  }

  std::int64_t channels() const { return size_of(header_.frequency_hz); }
  std::int64_t correlations() const { return size_of(header_.correlations); }

  /// The tiles are no wider than the first block, so that narrow blocks do not read back what others wrote.
  void create(const BlockRange& first) {
    using casacore::MS;
    using casacore::TiledColumnStMan;
    const IPosition cell{correlations(), channels()};
    tile_ = tile_shape(correlations(), first.channels, header_.rows);
    casacore::TableDesc description = MS::requiredTableDesc();
    MS::addColumnToDesc(description, MS::DATA, cell, casacore::ColumnDesc::FixedShape);
    description.rwColumnDesc("DATA").rwKeywordSet().define("QuantumUnits", casacore::Vector<String>(1, "Jy"));
    description.rwColumnDesc("DATA").rwKeywordSet().define(frame_keyword, frame_name(header_.polarisation_frame));
    description.rwColumnDesc("UVW").rwKeywordSet().rwSubRecord("MEASINFO").define("Ref", "J2000");
    description.rwColumnDesc("FLAG_CATEGORY").rwKeywordSet().define("CATEGORY", casacore::Vector<String>());
    description.rwColumnDesc("FLAG").setShape(cell);
    for (const char* column : {"WEIGHT", "SIGMA"}) description.rwColumnDesc(column).setShape(IPosition{correlations()});

    casacore::SetupNewTable setup(place_.path.string(), description, Table::New);
    setup.bindAll(casacore::IncrementalStMan("Incremental"));
    const casacore::StandardStMan standard("Standard", 1 << 15);
    for (const char* column : {"ANTENNA1", "ANTENNA2", "FLAG_ROW"}) setup.bindColumn(column, standard);
    const std::int64_t rows = std::min<std::int64_t>(header_.rows, 4096);
    setup.bindColumn("UVW", TiledColumnStMan("TiledUVW", IPosition{3, rows}));
    setup.bindColumn("WEIGHT", TiledColumnStMan("TiledWeight", IPosition{correlations(), rows}));
    setup.bindColumn("SIGMA", TiledColumnStMan("TiledSigma", IPosition{correlations(), rows}));
    setup.bindColumn("DATA", TiledColumnStMan("TiledData", tile_));
    setup.bindColumn("FLAG", TiledColumnStMan("TiledFlag", tile_));
    const casacore::TableLock lock(casacore::TableLock::PermanentLocking);
    {
      // With this option the tiles' files are only given their length; with the others, every tile would be written.
      casacore::MeasurementSet empty(
          Table(setup, lock, header_.rows, false, Table::LocalEndian, casacore::TSMOption::Buffer));
      empty.createDefaultSubtables(Table::New);
      // The rows after the last that was written take its value, but only until the table is first closed.
      ScalarColumn<int>(empty, "SCAN_NUMBER").put(0, 1);
      if (empty.findDataManager("TiledData")->sequenceNr() != data_manager)
        throw Error(name_ + ": DATA is not in " + samples(place_.path).string());
    }
    clear_tiles();
    if (place_.earlier_first_block) rename(samples_aside(place_.path), samples(place_.path));
    data_.emplace(samples(place_.path), O_RDWR, name_, layout_of(header_, tile_));
    set_ = std::make_unique<casacore::MeasurementSet>(Table(place_.path.string(), lock, Table::Update, tile_cache()));
    if (!weights_.varies_with_channel()) return;
    add_spectrum("WEIGHT_SPECTRUM", "TiledWeightSpectrum");
    // CASA takes the weights of DATA from this one.
    add_spectrum("SIGMA_SPECTRUM", "TiledSigmaSpectrum");
  }

  template <class T, class Value>
  void put_scalars(const char* column, std::int64_t first_row, const std::vector<VisibilityRow>& rows, Value value) {
    casacore::Vector<T> values(rows.size());
    std::transform(rows.begin(), rows.end(), values.data(),
                   [&](const VisibilityRow& row) { return std::invoke(value, row); });
    ScalarColumn<T>(*set_, column).putColumnRange(row_slicer({first_row, size_of(rows)}), values);
  }

  void write_rows(std::int64_t first_row, const std::vector<VisibilityRow>& rows) {
    const auto seconds = [&](const VisibilityRow& row) { return clock_.seconds(row.time); };
    put_scalars<int>("ANTENNA1", first_row, rows, &VisibilityRow::antenna1);
    put_scalars<int>("ANTENNA2", first_row, rows, &VisibilityRow::antenna2);
    put_scalars<double>("TIME", first_row, rows, seconds);
    put_scalars<double>("TIME_CENTROID", first_row, rows, seconds);
    put_scalars<double>("INTERVAL", first_row, rows, &VisibilityRow::integration_s);
    put_scalars<double>("EXPOSURE", first_row, rows,
                        [&](const VisibilityRow& row) { return header_.exposure_s.value_or(row.integration_s); });
    casacore::Array<double> uvw(IPosition{3, size_of(rows)});
    double* out = uvw.data();
    for (const VisibilityRow& row : rows) {
      out = std::copy_n(row.uvw_m.begin(), 3, out);
      times_.start_s = std::min(times_.start_s, seconds(row) - row.integration_s / 2);
      times_.end_s = std::max(times_.end_s, seconds(row) + row.integration_s / 2);
    }
    const Slicer range = row_slicer({first_row, size_of(rows)});
    ArrayColumn<double>(*set_, "UVW").putColumnRange(range, uvw);
    casacore::Array<float> weight(IPosition{correlations(), size_of(rows)}), sigma(weight.shape());
    for (std::int64_t k = 0; k < size_of(rows); ++k) {
      const double mean = weights_.mean(rows[k]);
      std::fill_n(weight.data() + k * correlations(), correlations(), static_cast<float>(mean));
      std::fill_n(sigma.data() + k * correlations(), correlations(), static_cast<float>(1 / std::sqrt(mean)));
    }
    ArrayColumn<float>(*set_, "WEIGHT").putColumnRange(range, weight);
    ArrayColumn<float>(*set_, "SIGMA").putColumnRange(range, sigma);
  }

  std::int64_t rows_in_piece() const { return 8 * tile_[2]; }

  /// `fill(row, values)` gives the samples of one of the range's rows.
  template <class Stored, class Fill>
  void write_cells(const char* name, const BlockRange& range, Fill fill) {
    ArrayColumn<Stored> column(*set_, name);
    const Slicer cell(IPosition{0, range.first_channel}, IPosition{correlations(), range.channels});
    casacore::Array<Stored> piece;
    for (std::int64_t done = 0; done < range.rows; done += rows_in_piece()) {
      const std::int64_t rows = std::min(rows_in_piece(), range.rows - done);
      piece.resize(IPosition{correlations(), range.channels, rows});
      for (std::int64_t k = 0; k < rows; ++k) fill(done + k, piece.data() + k * range.channels * correlations());
      const Slicer row_range = row_slicer({range.first_row + done, rows});
      range.channels == channels() ? column.putColumnRange(row_range, piece)
                                   : column.putColumnRange(row_range, cell, piece);
    }
  }

  template <class Stored, class Given>
  void write_samples(const char* name, const BlockRange& range, const std::vector<Given>& samples) {
    const std::int64_t size = range.channels * correlations();
    write_cells<Stored>(name, range,
                        [&](std::int64_t row, Stored* values) { std::copy_n(&samples[row * size], size, values); });
  }

  void write_flags(const BlockRange& range, const std::vector<std::uint8_t>& flagged) {
    if (std::none_of(flagged.begin(), flagged.end(), [](std::uint8_t flag) { return flag != 0; })) return;
    write_samples<bool>("FLAG", range, flagged);
    first_flagged_row_ = std::min(first_flagged_row_, range.first_row);
    end_flagged_row_ = std::max(end_flagged_row_, range.first_row + range.rows);
  }

  /// Sets FLAG_ROW where all of FLAG is set, which is known only once every band is in.
  void flag_whole_rows() {
    const ArrayColumn<bool> flags(*set_, "FLAG");
    const std::int64_t size = channels() * correlations();
    const std::int64_t step = std::max<std::int64_t>((1 << 20) / size, 1);
    for (std::int64_t first = first_flagged_row_; first < end_flagged_row_; first += step) {
      casacore::Vector<bool> whole(std::min(step, end_flagged_row_ - first));
      const Slicer rows = row_slicer({first, size_of(whole)});
      const casacore::Array<bool> piece = flags.getColumnRange(rows);
      for (std::int64_t k = 0; k < size_of(whole); ++k) {
        whole[k] = std::count(piece.data() + k * size, piece.data() + (k + 1) * size, true) == size;
      }
      ScalarColumn<bool>(*set_, "FLAG_ROW").putColumnRange(rows, whole);
    }
  }

  void add_spectrum(const char* column, const char* manager) {
    set_->addColumn(casacore::ArrayColumnDesc<float>(column, cell_shape(header_), casacore::ColumnDesc::FixedShape),
                    casacore::TiledColumnStMan(manager, tile_));
  }

  void write_noise_spectra(const BlockRange& range, const std::vector<VisibilityRow>& rows) {
    const auto write_as = [&](const char* column, auto of_weight) {
      write_cells<float>(column, range, [&](std::int64_t row, float* values) {
        for (std::int64_t channel = range.first_channel; channel < range.first_channel + range.channels; ++channel) {
          values = std::fill_n(values, correlations(), static_cast<float>(of_weight(weights_.at(rows[row], channel))));
        }
      });
    };
    write_as("WEIGHT_SPECTRUM", [](double weight) { return weight; });
    write_as("SIGMA_SPECTRUM", [](double weight) { return 1 / std::sqrt(weight); });
  }

  void write_weights(const BlockRange& range, const std::vector<float>& weights) {
    if (!set_->tableDesc().isColumn("WEIGHT_SPECTRUM")) {
      add_spectrum("WEIGHT_SPECTRUM", "TiledWeightSpectrum");
      ArrayColumn<float>(*set_, "WEIGHT_SPECTRUM").fillColumn(casacore::Array<float>(cell_shape(header_), 1.0F));
    }
    write_samples<float>("WEIGHT_SPECTRUM", range, weights);
  }

  template <class Real>
  void write_block(const VisibilityBlock<Real>& block) {
    const BlockRange& range = block.range;
    writing([&] {
      if (set_ == nullptr) create(range);
      if (range.first_channel == 0) write_rows(range.first_row, block.rows);
      const TileFile::Cells cells{RowRun{range.first_row, range.rows}.list(), range.first_channel, range.channels};
      if (!block.vis.empty()) data_->write(cells, block.vis.data());
      write_flags(range, block.flagged);
      if (weights_.varies_with_channel()) write_noise_spectra(range, block.rows);
      if (!block.weight.empty()) write_weights(range, block.weight);
    });
  }

  std::string name_;
  WritingPlace place_;
  VisibilityHeader header_;
  std::unique_ptr<casacore::MeasurementSet> set_;
  std::optional<TileFile> data_;
  IPosition tile_;
  NoiseWeights weights_;
  Clock clock_;
  TimeRange times_{HUGE_VAL, -HUGE_VAL};
  // The run of rows outside which nothing is flagged.
  std::int64_t first_flagged_row_ = INT64_MAX;
  std::int64_t end_flagged_row_ = 0;
};

}  // namespace
}  // namespace ms

std::unique_ptr<VisibilityWriter> make_measurement_set_writer(const std::string& name) {
  return std::make_unique<ms::Writer>(name);
}

}  // namespace fringekit::detail
