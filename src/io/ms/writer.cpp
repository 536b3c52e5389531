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
#include <numeric>
#include <sstream>

#include "io/ms/tables.hpp"
#include "io/ms/tile_file.hpp"
#include "io/sets/crash_report.hpp"
#include "io/sets/visibility_writer.hpp"

namespace fringekit::detail {
namespace ms {
namespace {

using casacore::Complex;
using casacore::String;

/// Adds a row to a subtable and fills its cells.
class NewRow {
 public:
  explicit NewRow(Table& table) : table_(table), row_(table.nrow()) { table.addRow(); }

  template <class T>
  NewRow& set(const char* column, const T& value) {
    casacore::TableColumn(table_, column).putScalar(row_, value);
    return *this;
  }

  /// A list, or a matrix with columns of `height` values.
  template <class T>
  NewRow& set(const char* column, const std::vector<T>& values, std::int64_t height = 0) {
    const std::int64_t size = size_of(values);
    const IPosition shape = height > 0 ? IPosition{height, size / height} : IPosition{size};
    ArrayColumn<T>(table_, column).put(row_, array_on(values.data(), shape));
    return *this;
  }

 private:
  Table& table_;
  casacore::rownr_t row_;
};

std::vector<double> list_of(const Vector3& xyz) { return {xyz.begin(), xyz.end()}; }

String mount_name(Mount mount) {
  return mount == Mount::equatorial ? "EQUATORIAL" : mount == Mount::fixed ? "FIXED" : "ALT-AZ";
}

void write_antennas(casacore::MeasurementSet& set, const VisibilityHeader& header) {
  const bool circular = std::any_of(header.correlations.begin(), header.correlations.end(), is_circular);
  int number = 0;
  for (const Antenna& antenna : header.telescope.antennas) {
    NewRow(set.antenna())
        .set("NAME", String(antenna.name))
        .set("STATION", String(antenna.name))
        .set("TYPE", String("GROUND-BASED"))
        .set("MOUNT", mount_name(antenna.mount))
        .set("POSITION", list_of(antenna.itrf_m))
        .set("OFFSET", list_of({}))
        .set("DISH_DIAMETER", antenna.diameter_m);
    const FeedAngles angles = feed_angles(header, number);
    NewRow(set.feed())
        .set("ANTENNA_ID", number++)
        .set("SPECTRAL_WINDOW_ID", -1)
        .set("BEAM_ID", -1)
        .set("NUM_RECEPTORS", 2)
        .set("BEAM_OFFSET", std::vector<double>(4), 2)
        .set("POLARIZATION_TYPE", std::vector<String>{circular ? "R" : "X", circular ? "L" : "Y"})
        .set("POL_RESPONSE", std::vector<Complex>{1, 0, 0, 1}, 2)
        .set("POSITION", list_of({}))
        .set("RECEPTOR_ANGLE", std::vector{angles[0], angles[1]});
  }
}

void write_window(casacore::MeasurementSet& set, const VisibilityHeader& header) {
  constexpr int topocentric = 5;
  std::vector<double> widths = header.channel_width_hz;
  for (double& width : widths) width = std::abs(width);
  const bool descending = header.frequency_hz.back() < header.frequency_hz.front();
  std::vector<double> steps = widths;
  for (double& step : steps) step = descending ? -step : step;
  NewRow(set.spectralWindow())
      .set("NUM_CHAN", static_cast<int>(widths.size()))
      .set("MEAS_FREQ_REF", topocentric)
      .set("REF_FREQUENCY", header.frequency_hz.front())
      .set("CHAN_FREQ", header.frequency_hz)
      .set("CHAN_WIDTH", steps)
      .set("EFFECTIVE_BW", widths)
      .set("RESOLUTION", widths)
      .set("TOTAL_BANDWIDTH", std::accumulate(widths.begin(), widths.end(), 0.0))
      .set("NET_SIDEBAND", descending ? -1 : 1);

  std::vector<int> codes, receptors;
  for (const Correlation correlation : header.correlations) {
    const auto index = static_cast<int>(correlation);
    codes.push_back(correlation_codes[index]);
    receptors.insert(receptors.end(), {index / 2 % 2, index % 2});
  }
  NewRow(set.polarization())
      .set("NUM_CORR", static_cast<int>(codes.size()))
      .set("CORR_TYPE", codes)
      .set("CORR_PRODUCT", receptors, 2);
  NewRow(set.dataDescription()).set("SPECTRAL_WINDOW_ID", 0).set("POLARIZATION_ID", 0);
}

void write_observation(casacore::MeasurementSet& set, const VisibilityHeader& header, double start_s, double end_s) {
  const Direction centre = header.phase_centre.value_or(Direction{});
  const std::vector<double> direction{centre.ra_rad, centre.dec_rad};
  NewRow(set.field())
      .set("NAME", String(header.field_name.empty() ? "field" : header.field_name))
      .set("TIME", start_s)
      .set("SOURCE_ID", -1)
      .set("PHASE_DIR", direction, 2)
      .set("DELAY_DIR", direction, 2)
      .set("REFERENCE_DIR", direction, 2);
  // pyuvdata takes the array's centre from this column.
  set.observation().addColumn(casacore::ArrayColumnDesc<double>("TELESCOPE_LOCATION", "ITRF, in metres", 1));
  NewRow(set.observation())
      .set("TELESCOPE_NAME", String(header.telescope.name.empty() ? "unknown" : header.telescope.name))
      .set("TELESCOPE_LOCATION", list_of(header.telescope.centre_itrf_m))
      .set("OBSERVER", String("fringekit"))
      .set("TIME_RANGE", std::vector{start_s, end_s})
      .set("LOG", std::vector<String>(1))
      .set("SCHEDULE", std::vector<String>(1));
  std::istringstream history(header.history);
  for (std::string line; std::getline(history, line);) {
    NewRow(set.history())
        .set("TIME", start_s)
        .set("MESSAGE", String(line))
        .set("PRIORITY", String("INFO"))
        .set("APPLICATION", String("fringekit"))
        .set("APP_PARAMS", std::vector<String>(1))
        .set("CLI_COMMAND", std::vector<String>(1));
  }
  casacore::TableRecord& keywords = set.rwKeywordSet();
  keywords.define(frame_keyword, frame_name(header.polarisation_frame));
  keywords.define("FRINGEKIT_UT1_MINUS_UTC", header.earth.ut1_minus_utc_s);
  keywords.define("FRINGEKIT_POLAR_X", header.earth.polar_x_rad);
  keywords.define("FRINGEKIT_POLAR_Y", header.earth.polar_y_rad);
}

constexpr unsigned data_manager = 5;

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

  double sample_bytes(const VisibilityHeader& /*header*/) const override { return sizeof(Complex) + 0.125; }

  void begin(const WritingPlace& place, const VisibilityHeader& header) override {
    if (!header.phase_centre) {
      throw InputError(name_ + ": a Measurement Set needs a fixed phase centre; write a drift scan as .uvh5");
    }
    place_ = place;
    place_.path = absolute(place.path);
    header_ = header;
    if (!place.earlier_first_block) return;
    set_samples_aside();
    remove_all(place_.path);
    writing([&] { create(*place.earlier_first_block); });
  }

  void write(const VisibilityBlock<float>& block) override { write_block(block); }
  void write(const VisibilityBlock<double>& block) override { write_block(block); }

  std::filesystem::path flush() override { return samples(); }

  void close() override {
    writing([&] {
      write_antennas(*set_, header_);
      write_window(*set_, header_);
      write_observation(*set_, header_, start_s_, end_s_);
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
  std::filesystem::path samples() const { return place_.path / ("table.f" + std::to_string(data_manager) + "_TSM0"); }
  std::filesystem::path samples_aside() const { return place_.path.string() + ".samples"; }

  /// Those that are aside already are the real ones, and the table is then one that was being made.
  void set_samples_aside() const {
    std::error_code ignored;
    if (!exists(samples_aside(), ignored)) rename(samples(), samples_aside(), ignored);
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

  void take_samples_back() const {
    std::error_code missing;
    if (file_size(samples_aside(), missing) != file_size(samples())) {
      throw InputError(place_.path.parent_path().string() + ": is damaged; start again with --overwrite");
    }
    rename(samples_aside(), samples());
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
    description.rwColumnDesc("UVW").rwKeywordSet().rwSubRecord("MEASINFO").define("Ref", "J2000");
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
      if (empty.findDataManager("TiledData")->sequenceNr() != data_manager)
        throw Error(name_ + ": DATA is not in " + samples().string());
    }
    clear_tiles();
    if (place_.earlier_first_block) take_samples_back();
    data_.emplace(samples(), name_, TileFile::Layout{correlations(), channels(), tile_[1], tile_[2]});
    set_ = std::make_unique<casacore::MeasurementSet>(Table(place_.path.string(), lock, Table::Update, tile_cache()));
    // The rows after the last that is written keep its value.
    ScalarColumn<int>(*set_, "SCAN_NUMBER").put(0, 1);
    for (const char* column : {"PROCESSOR_ID", "STATE_ID"}) ScalarColumn<int>(*set_, column).put(0, -1);
  }

  template <class T, class Value>
  void put_scalars(const char* column, std::int64_t first_row, const std::vector<VisibilityRow>& rows, Value value) {
    casacore::Vector<T> values(rows.size());
    std::transform(rows.begin(), rows.end(), values.data(),
                   [&](const VisibilityRow& row) { return std::invoke(value, row); });
    ScalarColumn<T>(*set_, column).putColumnRange(row_slicer({first_row, size_of(rows)}), values);
  }

  void write_rows(std::int64_t first_row, const std::vector<VisibilityRow>& rows) {
    const auto seconds = [](const VisibilityRow& row) {
      return (row.time.day - mjd_origin) * day_s + row.time.fraction * day_s;
    };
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
      start_s_ = std::min(start_s_, seconds(row) - row.integration_s / 2);
      end_s_ = std::max(end_s_, seconds(row) + row.integration_s / 2);
    }
    const Slicer range = row_slicer({first_row, size_of(rows)});
    ArrayColumn<double>(*set_, "UVW").putColumnRange(range, uvw);
    const casacore::Array<float> ones(IPosition{correlations(), size_of(rows)}, 1.0F);
    for (const char* column : {"WEIGHT", "SIGMA"}) ArrayColumn<float>(*set_, column).putColumnRange(range, ones);
  }

  template <class Stored, class Given>
  void write_samples(const char* name, const BlockRange& range, const std::vector<Given>& samples) {
    ArrayColumn<Stored> column(*set_, name);
    const Slicer cell(IPosition{0, range.first_channel}, IPosition{correlations(), range.channels});
    const std::int64_t row_size = range.channels * correlations();
    const std::int64_t most = 8 * tile_[2];
    casacore::Array<Stored> piece;
    for (std::int64_t done = 0; done < range.rows; done += most) {
      const std::int64_t rows = std::min(most, range.rows - done);
      piece.resize(IPosition{correlations(), range.channels, rows});
      const auto first = samples.begin() + done * row_size;
      std::transform(first, first + rows * row_size, piece.data(), [](Given value) { return Stored(value); });
      const Slicer row_range = row_slicer({range.first_row + done, rows});
      range.channels == channels() ? column.putColumnRange(row_range, piece)
                                   : column.putColumnRange(row_range, cell, piece);
    }
  }

  void add_weight_spectrum() {
    const IPosition cell{correlations(), channels()};
    set_->addColumn(casacore::ArrayColumnDesc<float>("WEIGHT_SPECTRUM", cell, casacore::ColumnDesc::FixedShape),
                    casacore::TiledColumnStMan("TiledWeightSpectrum", tile_));
    ArrayColumn<float>(*set_, "WEIGHT_SPECTRUM").fillColumn(casacore::Array<float>(cell, 1.0F));
  }

  template <class Real>
  void write_block(const VisibilityBlock<Real>& block) {
    const BlockRange& range = block.range;
    writing([&] {
      if (set_ == nullptr) create(range);
      if (range.first_channel == 0) write_rows(range.first_row, block.rows);
      if (!block.vis.empty()) data_->write(block);
      if (!block.flagged.empty()) write_samples<bool>("FLAG", range, block.flagged);
      if (block.weight.empty()) return;
      if (!set_->tableDesc().isColumn("WEIGHT_SPECTRUM")) add_weight_spectrum();
      write_samples<float>("WEIGHT_SPECTRUM", range, block.weight);
    });
  }

  std::string name_;
  WritingPlace place_;
  VisibilityHeader header_;
  std::unique_ptr<casacore::MeasurementSet> set_;
  std::optional<TileFile> data_;
  IPosition tile_;
  double start_s_ = HUGE_VAL;
  double end_s_ = -HUGE_VAL;
};

}  // namespace
}  // namespace ms

std::unique_ptr<VisibilityWriter> make_measurement_set_writer(const std::string& name) {
  return std::make_unique<ms::Writer>(name);
}

}  // namespace fringekit::detail
