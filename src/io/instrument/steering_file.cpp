// OSKAR's pointing file.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/quantities.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit {
namespace {

using namespace detail;

constexpr std::size_t most_entries = std::size_t{1} << 22;

int read_index(const TextFile& file, const Fields& fields, std::size_t column, double count) {
  if (fields[column] == "*") return -1;
  const double index = number_in(fields[column]).value_or(-1);
  if (index < 0 || index >= count || index != std::floor(index)) {
    file.fail(column, column == 0 ? "station" : "tile",
              fmt::format("is {}; expected * or an index from 0{}", excerpt(fields[column]),
                          column == 0 ? fmt::format(" to {}", count - 1) : ""));
  }
  return static_cast<int>(index);
}

double read_angle_rad(const TextFile& file, const Fields& fields, std::size_t column, double limit_deg) {
  const std::optional<double> angle_deg = number_in(fields[column]);
  if (!angle_deg || std::abs(*angle_deg) > limit_deg) {
    file.fail(column, "angle",
              fmt::format("is {0}; expected degrees from -{1} to {1}", excerpt(fields[column]), limit_deg));
  }
  return *angle_deg * degree;
}

/// OSKAR reads no heading, so one that states another unit or order would be passed over.
void refuse_other_heading(const TextFile& file) {
  static const std::regex other(R"(radian|[_(\[]rad\b|\bel(evation)?[ ,;\t]+az(imuth)?\b|\bdec[ ,;\t]+ra\b)");
  if (std::regex_search(lower_case(file.line().substr(0, 256)), other)) {
    file.fail(
        "names other angles than those of a pointing file; expected RA and Dec, or azimuth and elevation, in degrees");
  }
}

}  // namespace

std::vector<std::vector<Steering>> read_pointing_file(const std::filesystem::path& path, std::int64_t stations) {
  std::vector<std::vector<Steering>> steering(stations);
  std::size_t entries = 0;
  for (TextFile file(path); file.next_line();) {
    const Fields fields = fields_of_row(file.line());
    const bool is_title = entries == 0 && !fields.empty() && fields.front() != "*" && count_numbers(file.line()) < 2;
    if (fields.empty() || is_title) {
      refuse_other_heading(file);
      continue;
    }
    const std::size_t system = std::max<std::size_t>(fields.size(), 3) - 3;
    const std::string name = lower_case(fields[system]);
    const bool tracks = std::string_view("radec").starts_with(name);
    if (system == 0 || name.empty() || !(tracks || std::string_view("azel").starts_with(name))) {
      file.fail("expected a station's index or *, those of any tiles, RADEC or AZEL, and two angles in degrees");
    }
    Steering rule{
        {}, tracks, read_angle_rad(file, fields, system + 1, 360), read_angle_rad(file, fields, system + 2, 90)};
    for (std::size_t column = 1; column < system; ++column)
      rule.tile.push_back(read_index(file, fields, column, INT32_MAX));
    const int station = read_index(file, fields, 0, static_cast<double>(stations));
    for (std::int64_t k = std::max(station, 0); k < (station < 0 ? stations : station + 1); ++k, ++entries)
      steering[k].push_back(rule);
    if (entries > most_entries)
      file.fail(fmt::format("is past the limit of {} rows times the stations that they name", most_entries));
  }
  if (entries == 0) throw InputError(fmt::format("{}: has no row that points a station", path.string()));
  return steering;
}

}  // namespace fringekit
