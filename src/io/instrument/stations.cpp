#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "io/instrument/folder.hpp"
#include "io/instrument/number_table.hpp"

namespace fringekit {
namespace {

namespace fs = std::filesystem;
using detail::degree;
using detail::Folder;
using detail::NumberTable;
using Elements = std::vector<StationElement>;

constexpr int max_levels = 8;
constexpr std::size_t max_elements = std::size_t{1} << 22;

Elements read_positions(const fs::path& file, detail::ColumnOrder order = detail::ColumnOrder::oskars) {
  const NumberTable table(file, detail::offset_columns(), order);
  Elements elements(table.rows());
  for (std::size_t k = 0; k < table.rows(); ++k) {
    const auto row = table[k];
    elements[k].position_m = {row[0], row[1], row[2]};
    elements[k].position_error_m = {row[3], row[4], row[5]};
  }
  return elements;
}

NumberTable read_for_each(const Elements& elements, const fs::path& file,
                          const std::vector<detail::NumberColumn>& columns) {
  NumberTable table(file, columns);
  table.require_rows(elements.size(), "row of the layout beside it");
  return table;
}

void read_weights(const Folder& folder, Elements& elements) {
  if (const auto file = folder.find({"apodisation.txt", "apodization.txt"})) {
    const NumberTable table = read_for_each(
        elements, *file,
        {{"real part", {}, "real re realpart"}, {"imaginary part", 0, "imaginary imag im imaginarypart"}});
    for (std::size_t k = 0; k < table.rows(); ++k) elements[k].weight = {table[k][0], table[k][1]};
  }
  if (const auto file = folder.find({"gain_phase.txt"})) {
    const NumberTable table = read_for_each(elements, *file,
                                            {{"gain", {}, "gain amplitude amp"},
                                             detail::degrees_column("phase", "phase", 0),
                                             {"gain spread", 0},
                                             {"phase spread", 0}});
    for (std::size_t k = 0; k < table.rows(); ++k) {
      const auto row = table[k];
      if (row[2] != 0 || row[3] != 0) {
        table.fail(k, "has a spread in column 3 or 4, but fringekit does not support random element errors");
      }
      elements[k].weight *= row[0] * std::polar(1.0, row[1] * degree);
    }
  }
  if (const auto file = folder.find({"cable_length_error.txt"})) {
    const NumberTable table = read_for_each(elements, *file, {detail::length_column("length", "length")});
    for (std::size_t k = 0; k < table.rows(); ++k) elements[k].cable_error_m = table[k][0];
  }
}

void read_feed_angles(const Folder& folder, Elements& elements) {
  for (const int feed : {0, 1}) {
    auto file = folder.find({feed == 0 ? "feed_angle_x.txt" : "feed_angle_y.txt"});
    if (!file) file = folder.find({"feed_angle.txt"});
    if (!file) continue;
    const NumberTable table(
        *file, {detail::degrees_column("angle", "angle"), {"second Euler angle", 0}, {"third Euler angle", 0}});
    if (table.rows() != 1) table.require_rows(elements.size(), "element, or one row for all");
    for (std::size_t k = 0; k < elements.size(); ++k) {
      const std::size_t row = k % table.rows();
      if (table[row][1] != 0 || table[row][2] != 0) {
        table.fail(row, "has an angle in column 2 or 3, but fringekit does not support tilted elements");
      }
      elements[k].feed_angle_rad[feed] = table[row][0] * degree;
    }
  }
}

class StationReader {
 public:
  explicit StationReader(const StationOptions& options) : options_(options) {}

  /// These apply to every level below theirs as well.
  void refuse_patterns(const Folder& folder) const {
    folder.refuse_any({"*HARP*"}, "HARP beams");
    if (options_.skip_numerical_patterns) return;
    folder.refuse_any({"element_pattern*", "*FEKO*.h5"}, "numerical element patterns");
  }

  StationLayout read(const fs::path& path, int level = 1) {
    const Folder folder(path);
    refuse_patterns(folder);
    folder.refuse_any({"layout_[xy].txt", "layout_enu_[xy].txt", "apodi[sz]ation_[xy].txt", "gain_phase_[xy].txt",
                       "cable_length_error_[xy].txt"},
                      "elements that differ between the polarisations");
    folder.refuse_any({"gain_model.h5"}, "gain tables of elements");
    folder.refuse_any({"element_types.txt", "mount_types.txt"}, "several kinds of element in a station");
    folder.refuse_permitted_beams();

    StationLayout layout{read_positions(folder.require({"layout.txt", "layout_enu.txt"})), {}};
    elements_ += layout.elements.size();
    if (elements_ > max_elements || level > max_levels) {
      throw InputError(fmt::format("{}: is past the limit of {} rows in all layouts, or of {} levels of folders",
                                   path.string(), max_elements, max_levels));
    }
    read_weights(folder, layout.elements);
    const std::size_t tiles = folder.children().size();
    if (tiles == 0) {
      read_feed_angles(folder, layout.elements);
      return layout;
    }
    if (tiles != 1 && tiles != layout.elements.size()) {
      throw InputError(fmt::format("{}: has {} subfolders for the {} rows of its layout; expected one, or one for each",
                                   path.string(), tiles, layout.elements.size()));
    }
    folder.warn_of_any({"feed_angle.txt", "feed_angle_[xy].txt"});
    for (const fs::path& child : folder.children()) layout.tiles.push_back(read(child, level + 1));
    return layout;
  }

 private:
  StationOptions options_;
  std::size_t elements_ = 0;
};

}  // namespace

StationLayout read_station(const fs::path& path, const StationOptions& options) {
  if (std::error_code absent; !is_directory(path, absent))
    return {read_positions(path, detail::ColumnOrder::of_heading), {}};
  return StationReader(options).read(path);
}

std::vector<fs::path> detail::station_files(const fs::path& path) {
  if (!is_directory(path)) return {path};
  const Folder folder(path);
  std::vector<fs::path> files = folder.match(
      {"layout*.txt", "apodi[sz]ation.txt", "gain_phase.txt", "cable_length_error.txt", "feed_angle*.txt"});
  for (const fs::path& child : folder.children()) std::ranges::move(station_files(child), std::back_inserter(files));
  return files;
}

std::vector<StationLayout> read_stations(const fs::path& telescope, const StationOptions& options) {
  const Folder top(telescope);
  StationReader reader(options);
  reader.refuse_patterns(top);
  top.warn_of_any({"apodi[sz]ation*.txt", "gain_phase*.txt", "feed_angle*.txt"});
  if (top.children().empty()) return {StationLayout{Elements(1), {}}};
  std::vector<StationLayout> stations;
  for (const fs::path& child : top.children()) stations.push_back(reader.read(child));
  return stations;
}

}  // namespace fringekit
