#include <fmt/format.h>

#include <set>

#include "io/describe/description.hpp"
#include "io/files/crash_report.hpp"
#include "io/solutions/h5parm.hpp"

namespace fringekit::detail::describe {

Json describe_solutions(const std::filesystem::path& path) {
  const CrashReport report(path);
  const hdf5::File file = hdf5::File::open(path);
  std::vector<std::string> groups;
  std::set<std::string> antennas, directions;
  Span time_mjd, frequency_hz;
  std::int64_t values = 0, flagged = 0;
  for (const std::string& solset : h5parm::solsets_of(file)) {
    for (const std::string& name : h5parm::soltabs_of(file, solset)) {
      const std::string& group = groups.emplace_back(fmt::format("{}/{}", solset, name));
      const std::optional<SolutionKind> kind = h5parm::kind_titled(file.text_attribute(group, "TITLE"));
      if (!kind) continue;
      const SolutionTable table = h5parm::read_soltab(file, group, *kind);
      antennas.insert(table.antennas.begin(), table.antennas.end());
      directions.insert(table.directions.begin(), table.directions.end());
      for (const double seconds : table.time_mjd_s) time_mjd.add(seconds / 86400);
      for (const double hz : table.frequency_hz) frequency_hz.add(hz);
      values += std::ssize(table.values);
      flagged += std::ranges::count_if(table.values, [](double value) { return !std::isfinite(value); });
    }
  }
  Json info;
  info["kind"] = "solutions";
  info["tables"] = groups;
  info["antennas"] = antennas.size();
  info["directions"] = directions.empty() ? Json() : Json(directions);
  info["time_mjd"] = time_mjd.json();
  info["frequency_hz"] = frequency_hz.json();
  info["values"] = values;
  info["flagged_values"] = flagged;
  return info;
}

}  // namespace fringekit::detail::describe
