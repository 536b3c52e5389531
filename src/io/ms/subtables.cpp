// Reads what a Measurement Set's subtables say of the telescope, the fields and the windows.

#include <casacore/tables/Tables/TableAttr.h>
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "fringekit/core/constants.hpp"
#include "io/ms/tables.hpp"

namespace fringekit::detail::ms {
namespace {

constexpr casacore::rownr_t most_subtable_rows = 1 << 22;

Table subtable(const Table& main, const std::string& file, const char* name) {
  if (!main.keywordSet().isDefined(name)) {
    throw InputError(fmt::format("{}: is not a Measurement Set: it has no {} table", file, name));
  }
  // Read-only whatever the main table is, so that nothing in it is touched.
  Table table(main.keywordSet().tableAttributes(name).name(), casacore::TableLock::AutoNoReadLocking);
  if (table.nrow() > most_subtable_rows) {
    throw InputError(fmt::format("{}: {} has {} rows; the limit is {}", file, name, table.nrow(), most_subtable_rows));
  }
  return table;
}

template <class T>
T cell(const Table& table, const char* column, casacore::rownr_t row) {
  return ScalarColumn<T>(table, column)(row);
}

/// Empty if there is no such column or cell.
template <class T>
std::vector<T> cells(const Table& table, const std::string& column, casacore::rownr_t row) {
  if (!table.tableDesc().isColumn(column)) return {};
  const ArrayColumn<T> values(table, column);
  return values.isDefined(row) ? values(row).tovector() : std::vector<T>();
}

bool is_placed(const Vector3& itrf_m) { return itrf_m != Vector3{}; }

Telescope read_telescope(const Table& antennas, const Table& observations, const std::string& file) {
  Telescope telescope;
  Vector3 sum{};
  double placed = 0;
  for (casacore::rownr_t row = 0; row < antennas.nrow(); ++row) {
    const std::vector<double> xyz = cells<double>(antennas, "POSITION", row);
    if (xyz.size() != 3 || !std::isfinite(xyz[0] + xyz[1] + xyz[2])) {
      throw InputError(fmt::format("{}: antenna {} has no POSITION of three finite numbers", file, row));
    }
    telescope.antennas.push_back({cell<casacore::String>(antennas, "NAME", row),
                                  {xyz[0], xyz[1], xyz[2]},
                                  cell<double>(antennas, "DISH_DIAMETER", row),
                                  mount_named(cell<casacore::String>(antennas, "MOUNT", row))});
    // Rows that only keep the antennas' numbers apart lie at the Earth's centre.
    placed += is_placed(telescope.antennas.back().itrf_m) ? 1 : 0;
    for (int axis = 0; axis < 3; ++axis) sum[axis] += xyz[axis];
  }
  for (int axis = 0; axis < 3; ++axis) telescope.centre_itrf_m[axis] = sum[axis] / std::max(placed, 1.0);
  if (observations.nrow() == 0) return telescope;
  telescope.name = cell<casacore::String>(observations, "TELESCOPE_NAME", 0);
  for (const char* column : {"ARRAY_CENTER", "TELESCOPE_LOCATION"}) {  // OSKAR's and pyuvdata's.
    const std::vector<double> xyz = cells<double>(observations, column, 0);
    if (xyz.size() == 3 && is_placed({xyz[0], xyz[1], xyz[2]})) telescope.centre_itrf_m = {xyz[0], xyz[1], xyz[2]};
  }
  return telescope;
}

/// The frame of a column of measures, which may change from row to row.
std::string frame_of(const Table& table, const char* column, casacore::rownr_t row, const std::string& absent) {
  const casacore::TableRecord& keywords = table.tableDesc()[column].keywordSet();
  if (!keywords.isDefined("MEASINFO")) return absent;
  const casacore::TableRecord& info = keywords.subRecord("MEASINFO");
  const std::string by_row = text_keyword(info, "VarRefCol");
  if (by_row.empty()) return info.isDefined("Ref") ? text_keyword(info, "Ref") : absent;
  if (table.tableDesc()[by_row].dataType() == casacore::TpString) {
    return cell<casacore::String>(table, by_row.c_str(), row);
  }
  const auto code = static_cast<unsigned>(cell<int>(table, by_row.c_str(), row));
  if (!info.isDefined("TabRefCodes")) return code == 0 ? absent : fmt::format("number {}", code);
  const auto codes = info.toArrayuInt("TabRefCodes").tovector();
  return info.asArrayString("TabRefTypes").tovector().at(std::find(codes.begin(), codes.end(), code) - codes.begin());
}

double number_keyword(const casacore::TableRecord& keywords, const char* name) {
  return keywords.isDefined(name) ? keywords.asDouble(name) : 0;
}

}  // namespace

Subtables::Subtables(const Table& main, std::string name)
    : name_(std::move(name)),
      fields_(subtable(main, name_, "FIELD")),
      descriptions_(subtable(main, name_, "DATA_DESCRIPTION")),
      windows_(subtable(main, name_, "SPECTRAL_WINDOW")),
      polarisations_(subtable(main, name_, "POLARIZATION")),
      feeds_(subtable(main, name_, "FEED")) {
  common_.telescope = read_telescope(subtable(main, name_, "ANTENNA"), subtable(main, name_, "OBSERVATION"), name_);
  const casacore::TableRecord& keywords = main.keywordSet();
  common_.polarisation_frame = dialect_.data_frame = frame_named(text_keyword(keywords, frame_keyword));
  if (text_keyword(keywords, "pyuvdata_polconv") == "sum") dialect_.stated_convention = PolConvention::sum;
  common_.earth = {number_keyword(keywords, "FRINGEKIT_UT1_MINUS_UTC"), number_keyword(keywords, "FRINGEKIT_POLAR_X"),
                   number_keyword(keywords, "FRINGEKIT_POLAR_Y")};
  if (const std::string scale = main.nrow() > 0 ? frame_of(main, "TIME", 0, "UTC") : "UTC"; scale != "UTC") {
    warn(fmt::format("{}: the times are in {}; they are read as UTC, which matters only to beams", name_, scale));
  }
}

void Subtables::require_row(const Table& table, const char* table_name, int row) const {
  if (row < 0 || static_cast<casacore::rownr_t>(row) >= table.nrow()) {
    throw InputError(fmt::format("{}: refers to row {} of {}, which has {}", name_, row, table_name, table.nrow()));
  }
}

void Subtables::read_field(int field, VisibilityHeader& header) const {
  require_row(fields_, "FIELD", field);
  header.field = field;
  header.field_name = cell<casacore::String>(fields_, "NAME", field);
  const auto refuse = [&](const std::string& fault) {
    throw InputError(fmt::format("{}: the phase centre of field {} '{}' {}", name_, field, header.field_name, fault));
  };
  const std::vector<double> terms = cells<double>(fields_, "PHASE_DIR", field);
  if (terms.size() < 2 || !std::isfinite(terms[0]) || !(std::abs(terms[1]) <= pi / 2 + 1e-12)) {
    refuse("is not a direction in radians");
  }
  const bool ephemeris = fields_.tableDesc().isColumn("EPHEMERIS_ID") && cell<int>(fields_, "EPHEMERIS_ID", field) >= 0;
  if (ephemeris || std::any_of(terms.begin() + 2, terms.end(), [](double term) { return term != 0; })) {
    refuse("moves, which is not supported; split the other fields from it");
  }
  if (const std::string frame = frame_of(fields_, "PHASE_DIR", field, "J2000"); frame != "J2000" && frame != "ICRS") {
    refuse(fmt::format("is in the frame {}; only J2000 and ICRS are supported", frame));
  }
  header.phase_centre = Direction{terms[0], terms[1]};
}

void Subtables::read_window(int window, VisibilityHeader& header) const {
  require_row(windows_, "SPECTRAL_WINDOW", window);
  header.window = window;
  header.frequency_hz = cells<double>(windows_, "CHAN_FREQ", window);
  header.channel_width_hz = cells<double>(windows_, "CHAN_WIDTH", window);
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

FeedLayout Subtables::read_feeds(VisibilityHeader& header) const {
  const std::vector<Antenna>& antennas = header.telescope.antennas;
  std::vector<std::optional<FeedAngles>> found(antennas.size());
  const ScalarColumn<int> antenna_of(feeds_, "ANTENNA_ID");
  const ScalarColumn<int> window_of(feeds_, "SPECTRAL_WINDOW_ID");
  for (casacore::rownr_t row = 0; row < feeds_.nrow(); ++row) {
    const auto antenna = static_cast<std::size_t>(antenna_of(row));
    if (antenna >= antennas.size() || !is_placed(antennas[antenna].itrf_m)) continue;
    // Some files describe the feeds of their first window alone.
    if (found[antenna] && window_of(row) != header.window) continue;
    const std::vector<double> angles = cells<double>(feeds_, "RECEPTOR_ANGLE", row);
    const auto kinds = cells<casacore::String>(feeds_, "POLARIZATION_TYPE", row);
    if (angles.empty() || kinds.empty() || !std::isfinite(angles.front() + angles.back())) continue;
    found[antenna] = {angles.front(), angles.back()};
    if (kinds.front() == "Y" || kinds.front() == "L") found[antenna] = {angles.back(), angles.front()};
  }
  const auto first = std::find_if(found.begin(), found.end(), [](const auto& pair) { return pair.has_value(); });
  const FeedAngles usual = first != found.end() ? first->value_or(FeedAngles{}) : FeedAngles{};
  std::vector<FeedAngles> feeds;
  feeds.reserve(found.size());
  for (const auto& pair : found) feeds.push_back(pair.value_or(usual));
  return take_feeds(feeds, false, header);
}

VisibilityFile::Part Subtables::part(int field, int description) const {
  VisibilityHeader header = common_;
  read_field(field, header);
  require_row(descriptions_, "DATA_DESCRIPTION", description);
  read_window(cell<int>(descriptions_, "SPECTRAL_WINDOW_ID", description), header);
  const int polarisation = cell<int>(descriptions_, "POLARIZATION_ID", description);
  require_row(polarisations_, "POLARIZATION", polarisation);
  const std::vector<int> codes = cells<int>(polarisations_, "CORR_TYPE", polarisation);
  header.correlations = decode_correlations({codes.begin(), codes.end()}, correlation_codes, name_ + ": CORR_TYPE");
  const FeedLayout feeds = read_feeds(header);
  return {header, {}, feeds};
}

VisibilityFile::Part Subtables::empty_part() const {
  return fields_.nrow() > 0 && descriptions_.nrow() > 0 ? part(0, 0) : VisibilityFile::Part{common_, {}};
}

}  // namespace fringekit::detail::ms
