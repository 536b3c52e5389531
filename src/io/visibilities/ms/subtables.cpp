#include "io/visibilities/ms/subtables.hpp"

#include <casacore/casa/Quanta/Quantum.h>
#include <casacore/tables/Tables/TableAttr.h>
#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace fringekit::detail::ms {
namespace {

constexpr casacore::rownr_t most_subtable_rows = 1 << 22;

/// A null table if there is none of that name.
Table find_subtable(const Table& main, const char* name) {
  if (!main.keywordSet().isDefined(name)) return {};
  const casacore::String path = main.keywordSet().tableAttributes(name).name();
  // Read-only whatever the main table is, so that nothing in it is touched.
  return Table::isReadable(path) ? Table(path, casacore::TableLock::AutoNoReadLocking) : Table();
}

Table subtable(const Table& main, const std::string& file, const char* name) {
  Table table = find_subtable(main, name);
  if (table.isNull()) throw InputError(fmt::format("{}: is not a Measurement Set: it has no {} table", file, name));
  if (table.nrow() > most_subtable_rows) {
    throw InputError(fmt::format("{}: {} has {} rows; the limit is {}", file, name, table.nrow(), most_subtable_rows));
  }
  return table;
}

Telescope read_telescope(const Table& antennas, const Table& observations, const std::string& file) {
  if (antennas.nrow() > 0 && frame_of(antennas, "POSITION", 0, "ITRF") == "MCMF") {
    throw InputError(file + ": the telescope is on the Moon, which is not supported");
  }
  Telescope telescope;
  const casacore::TableDesc& description = antennas.tableDesc();
  const bool numbered = description.isColumn("NUMBER") && description["NUMBER"].dataType() == casacore::TpInt;
  for (casacore::rownr_t row = 0; row < antennas.nrow(); ++row) {
    const std::vector<double> xyz = cells_in("m", antennas, "POSITION", row);
    if (xyz.size() != 3 || !std::isfinite(xyz[0] + xyz[1] + xyz[2])) {
      throw InputError(fmt::format("{}: antenna {} has no POSITION of three finite numbers", file, row));
    }
    Antenna& antenna = telescope.antennas.emplace_back();
    antenna.name = cell<casacore::String>(antennas, "NAME", row);
    antenna.itrf_m = {xyz[0], xyz[1], xyz[2]};
    antenna.diameter_m = cell<double>(antennas, "DISH_DIAMETER", row);
    antenna.number = numbered ? cell<int>(antennas, "NUMBER", row) : static_cast<int>(row);
  }
  telescope.centre_itrf_m = mean_position(telescope.antennas);
  if (observations.nrow() > 0) {
    telescope.name = cell<casacore::String>(observations, "TELESCOPE_NAME", 0);
    for (const char* column : {"ARRAY_CENTER", "TELESCOPE_LOCATION"}) {  // OSKAR's and pyuvdata's.
      const std::vector<double> xyz = cells<double>(observations, column, 0);
      if (xyz.size() == 3 && is_placed({xyz[0], xyz[1], xyz[2]})) telescope.centre_itrf_m = {xyz[0], xyz[1], xyz[2]};
    }
  }
  lift_centre(telescope);
  return telescope;
}

/// As FITS names it; empty if it is undefined.
std::string spectral_frame_of(const Table& windows, int window) {
  const casacore::TableRecord& keywords = windows.tableDesc()["CHAN_FREQ"].keywordSet();
  const std::string fixed = keywords.isDefined("MEASINFO") && !keywords.subRecord("MEASINFO").isDefined("VarRefCol")
                                ? text_keyword(keywords.subRecord("MEASINFO"), "Ref")
                                : "";
  const int code = fixed.empty() ? cell<int>(windows, "MEAS_FREQ_REF", window) : -1;
  for (std::int64_t k = 0; k < size_of(spectral_frames); ++k) {
    if (k == code || spectral_frames[k].first == fixed) return spectral_frames[k].second;
  }
  return "";
}

double number_keyword(const casacore::TableRecord& keywords, const char* name) {
  return keywords.isDefined(name) ? keywords.asDouble(name) : 0;
}

}  // namespace

Table find_log(const Table& main, const char* name) {
  Table table = find_subtable(main, name);
  if (table.isNull() || table.nrow() == 0) return {};
  try {
    cell<double>(table, "TIME", 0);
  } catch (const casacore::AipsError& error) {
    // A table from which every row was removed may keep its earlier count.
    if (!error.getMesg().contains("non-existing row 0")) throw;
    return {};
  }
  return table;
}

std::string frame_of(const Table& table, const char* column, casacore::rownr_t row, const std::string& absent) {
  const casacore::TableRecord& keywords = table.tableDesc()[column].keywordSet();
  if (!keywords.isDefined("MEASINFO")) return absent;
  const casacore::TableRecord& info = keywords.subRecord("MEASINFO");
  const std::string by_row = text_keyword(info, "VarRefCol");
  if (by_row.empty()) return info.isDefined("Ref") ? text_keyword(info, "Ref") : absent;
  if (table.tableDesc()[by_row].dataType() == casacore::TpString) return cell<casacore::String>(table, by_row, row);
  const auto code = static_cast<unsigned>(cell<int>(table, by_row, row));
  if (!info.isDefined("TabRefCodes")) return code == 0 ? absent : fmt::format("number {}", code);
  const auto codes = info.toArrayuInt("TabRefCodes").tovector();
  const auto names = info.asArrayString("TabRefTypes").tovector();
  const auto index = static_cast<std::size_t>(std::find(codes.begin(), codes.end(), code) - codes.begin());
  return index < names.size() ? std::string(names[index]) : fmt::format("number {}", code);
}

std::string unit_of(const casacore::TableRecord& keywords) {
  if (keywords.isDefined("QuantumUnits") && keywords.dataType("QuantumUnits") == casacore::TpArrayString) {
    const auto& units = keywords.asArrayString("QuantumUnits");
    return units.empty() ? "" : *units.begin();
  }
  const std::string unit = text_keyword(keywords, "QuantumUnits");
  return unit.empty() ? text_keyword(keywords, "UNIT") : unit;
}

std::vector<double> cells_in(const char* unit, const Table& table, const char* column, casacore::rownr_t row) {
  std::vector<double> values = cells<double>(table, column, row);
  const std::string own = values.empty() ? "" : unit_of(table.tableDesc()[column].keywordSet());
  if (own.empty() || own == unit) return values;
  const double size = casacore::Quantity(1, own.c_str()).getValue(unit, true);
  for (double& value : values) value *= size;
  return values;
}

Subtables::Subtables(const Table& main, std::string name)
    : name_(std::move(name)),
      fields_(subtable(main, name_, "FIELD")),
      descriptions_(subtable(main, name_, "DATA_DESCRIPTION")),
      windows_(subtable(main, name_, "SPECTRAL_WINDOW")),
      polarisations_(subtable(main, name_, "POLARIZATION")) {
  read_origin(main);
  const Table antennas = subtable(main, name_, "ANTENNA");
  common_.telescope = read_telescope(antennas, subtable(main, name_, "OBSERVATION"), name_);
  const auto mounts = ScalarColumn<casacore::String>(antennas, "MOUNT").getColumn().tovector();
  const bool simulated = dialect_.data_frame != PolarisationFrame::unknown;
  // casacore too takes a mount without a name as alt-azimuth.
  common_.stares_at_zenith = take_mounts({mounts.begin(), mounts.end()}, simulated ? FileOrigin::fringekit : origin_,
                                         Mount::alt_azimuth, common_.telescope);
  feeds_ = Feeds(subtable(main, name_, "FEED"), main, origin_, common_.telescope);
  const casacore::TableRecord& keywords = main.keywordSet();
  common_.polarisation_frame = dialect_.data_frame;
  common_.earth = {number_keyword(keywords, "FRINGEKIT_UT1_MINUS_UTC"), number_keyword(keywords, "FRINGEKIT_POLAR_X"),
                   number_keyword(keywords, "FRINGEKIT_POLAR_Y")};
}

void Subtables::read_origin(const Table& main) {
  const casacore::TableRecord& keywords = main.keywordSet();
  std::string frame = text_keyword(keywords, frame_keyword);
  if (!frame.empty()) origin_ = FileOrigin::fringekit;
  for (const char* keyword : {"pyuvdata_flip_conj", "pyuvdata_xorient", "pyuvdata_polconv", "pyuvdata_extra"}) {
    if (keywords.isDefined(keyword)) origin_ = FileOrigin::pyuvdata;
  }
  const Table history = find_log(main, "HISTORY");
  if (!history.isNull()) {
    const ScalarColumn<casacore::String> application_of(history, "APPLICATION"), message_of(history, "MESSAGE");
    for (casacore::rownr_t row = 0; row < history.nrow(); ++row) {
      const std::string application = application_of(row);
      const bool is_pyuvdatas = application.find("pyuvdata") != std::string::npos;
      if (is_pyuvdatas) origin_ = FileOrigin::pyuvdata;
      // The logs of other programs can be far longer than is worth keeping with every part.
      if (is_pyuvdatas || application.find("fringekit") != std::string::npos) common_.history += message_of(row) + "\n";
    }
  }
  // pyuvdata carries over what a UVH5 file said.
  if (frame.empty() && keywords.isDefined("pyuvdata_extra") &&
      keywords.dataType("pyuvdata_extra") == casacore::TpRecord) {
    frame = text_keyword(keywords.subRecord("pyuvdata_extra"), "polframe");
  }
  dialect_.data_frame = frame_named(frame);
  dialect_.stated_convention = convention_named(text_keyword(keywords, "pyuvdata_polconv"), name_);
  dialect_.own_convention = convention_of_writer(common_.history);
  dialect_.conjugated = keywords.isDefined("pyuvdata_flip_conj") ? !keywords.asBool("pyuvdata_flip_conj")
                                                                 : origin_ == FileOrigin::pyuvdata;
}

void Subtables::require_row(const Table& table, const char* table_name, int row) const {
  if (row < 0 || static_cast<casacore::rownr_t>(row) >= table.nrow()) {
    throw InputError(fmt::format("{}: refers to row {} of {}, which has {}", name_, row, table_name, table.nrow()));
  }
}

void Subtables::read_window(int window, VisibilityHeader& header) const {
  require_row(windows_, "SPECTRAL_WINDOW", window);
  header.window = window;
  header.frequency_hz = cells_in("Hz", windows_, "CHAN_FREQ", window);
  header.channel_width_hz = cells_in("Hz", windows_, "CHAN_WIDTH", window);
  header.spectral_frame = spectral_frame_of(windows_, window);
  for (double& width : header.channel_width_hz) width = std::abs(width);
  const auto finite = [](double value) { return std::isfinite(value); };
  if (header.frequency_hz.empty() || !std::all_of(header.frequency_hz.begin(), header.frequency_hz.end(), finite) ||
      *std::min_element(header.frequency_hz.begin(), header.frequency_hz.end()) <= 0 ||
      header.channel_width_hz.size() != header.frequency_hz.size() ||
      !std::all_of(header.channel_width_hz.begin(), header.channel_width_hz.end(), finite)) {
    throw InputError(
        fmt::format("{}: window {} needs a positive CHAN_FREQ and a CHAN_WIDTH for each channel", name_, window));
  }
}

VisibilityFile::Part Subtables::part(int field, int description, const std::set<int>& feeds) const {
  VisibilityFile::Part part{common_, {}};
  require_row(fields_, "FIELD", field);
  read_field(fields_, field, name_, part);
  require_row(descriptions_, "DATA_DESCRIPTION", description);
  read_window(cell<int>(descriptions_, "SPECTRAL_WINDOW_ID", description), part.header);
  const int polarisation = cell<int>(descriptions_, "POLARIZATION_ID", description);
  require_row(polarisations_, "POLARIZATION", polarisation);
  const std::vector<int> codes = cells<int>(polarisations_, "CORR_TYPE", polarisation);
  part.header.correlations =
      decode_correlations({codes.begin(), codes.end()}, correlation_codes, name_ + ": CORR_TYPE");
  feeds_.describe(feeds, part);
  return part;
}

VisibilityFile::Part Subtables::empty_part() const {
  return fields_.nrow() > 0 && descriptions_.nrow() > 0 ? part(0, 0, {}) : VisibilityFile::Part{common_, {}};
}

}  // namespace fringekit::detail::ms
