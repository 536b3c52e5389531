#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "fringekit/core/error.hpp"
#include "fringekit/io/solutions.hpp"
#include "io/files/staged_file.hpp"
#include "io/solutions/h5parm.hpp"

namespace fringekit {
namespace {

using detail::hdf5::File;

constexpr const char* solset = "sol000";

/// DP3 takes the last byte of a name for its terminator, whatever the file says.
std::vector<std::string> terminated(std::vector<std::string> names) {
  for (std::string& name : names) name += '\0';
  return names;
}

std::vector<std::string> labels_of(const SolutionTable& table) {
  if (table.polarisations == 1) return {};
  std::vector<std::string> labels{"XX", "XY", "YX", "YY"};
  if (table.circular) labels = {"RR", "RL", "LR", "LL"};
  return table.polarisations == 4 ? labels : std::vector{labels.front(), labels.back()};
}

void write_soltab(File& file, const SolutionTable& table) {
  const std::string group = fmt::format("{}/{}", solset, table.name);
  std::vector<std::string_view> axes;
  detail::hdf5::Shape shape;
  const auto add_axis = [&]<class Entry>(std::string_view name, const std::vector<Entry>& entries) {
    if (entries.empty()) return;
    axes.push_back(name);
    shape.push_back(std::ssize(entries));
    if constexpr (std::is_same_v<Entry, double>) {
      file.put_list(fmt::format("{}/{}", group, name), entries);
    } else {
      file.put_texts(fmt::format("{}/{}", group, name), {shape.back()}, terminated(entries));
    }
  };
  add_axis("time", table.time_mjd_s);
  add_axis("freq", table.frequency_hz);
  add_axis("ant", table.antennas);
  add_axis("dir", table.directions);
  add_axis("pol", labels_of(table));

  // The directions move from the first axis to the last but one.
  const std::size_t directions = axis_size(table.directions), width = table.polarisations;
  const std::size_t per_direction = table.values.size() / directions;
  std::vector<double> values(table.values.size());
  std::vector<float> weights(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::size_t place = (k % per_direction / width * directions + k / per_direction) * width + k % width;
    values[place] = table.values[k];
    weights[place] = std::isfinite(table.values[k]) ? 1 : 0;
  }
  file.put(group + "/val", shape, values.data());
  file.put(group + "/weight", shape, weights.data());
  for (const char* name : {"/val", "/weight"}) {
    file.put_attribute(group + name, "AXES", fmt::format("{}", fmt::join(axes, ",")));
  }
  file.put_attribute(group, "TITLE", detail::h5parm::title_of(table.kind));
  file.put_attribute(group, "h5parm_version", "1.0");
}

void write_positions(File& file, const Telescope& telescope, const std::map<std::string, Direction>& directions) {
  std::vector<std::string> antenna_names, direction_names;
  std::vector<float> itrf_m, angles_rad;
  for (const Antenna& antenna : telescope.antennas) {
    antenna_names.push_back(antenna.name);
    for (const double metres : antenna.itrf_m) itrf_m.push_back(static_cast<float>(metres));
  }
  for (const auto& [name, direction] : directions) {
    direction_names.push_back(name);
    for (const double angle : {direction.ra_rad, direction.dec_rad}) angles_rad.push_back(static_cast<float>(angle));
  }
  file.put_named_rows(fmt::format("{}/antenna", solset), terminated(antenna_names), 16, "position", 3, itrf_m);
  file.put_named_rows(fmt::format("{}/source", solset), terminated(direction_names), 128, "dir", 2, angles_rad);
}

}  // namespace

SolutionsWriter::SolutionsWriter(const std::filesystem::path& path, bool overwrite)
    : staged_(std::make_unique<detail::StagedFile>(path, overwrite)) {}

SolutionsWriter::~SolutionsWriter() = default;

void SolutionsWriter::write(const Solutions& solutions, const Telescope& telescope,
                            const std::map<std::string, Direction>& directions) {
  check_solutions(solutions);
  std::set<std::string> names{"", "antenna", "source"};
  for (const SolutionTable& table : solutions.tables) {
    if (names.insert(table.name).second && table.name.find('/') == std::string::npos) continue;
    throw InputError(fmt::format("a table is named '{}'; expected a name of its own, such as phase000", table.name));
  }
  File file = File::create(staged_->path(), staged_->target().string());
  write_positions(file, telescope, directions);
  file.put_attribute(solset, "h5parm_version", "1.0");
  for (const SolutionTable& table : solutions.tables) write_soltab(file, table);
  file.close();
  staged_->commit();
}

}  // namespace fringekit
