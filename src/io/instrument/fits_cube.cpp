#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "io/fits/fits_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace {

namespace fs = std::filesystem;
using detail::FitsArray;
using detail::FitsAxis;

constexpr std::array<std::string_view, 4> linear_names{"xx", "xy", "yx", "yy"};
constexpr std::array<std::string_view, 4> circular_names{"rr", "rl", "lr", "ll"};

/// The pattern with $(corr) and $(reim), or one of their other spellings, filled in.
fs::path file_name(const fs::path& pattern, std::string_view correlation, bool imaginary) {
  const std::string lower(correlation);
  const std::string upper{static_cast<char>(std::toupper(lower[0])), static_cast<char>(std::toupper(lower[1]))};
  const std::pair<std::string_view, std::string> words[] = {{"$(corr)", lower},
                                                            {"$(xy)", lower},
                                                            {"$(CORR)", upper},
                                                            {"$(XY)", upper},
                                                            {"$(reim)", imaginary ? "im" : "re"},
                                                            {"$(REIM)", imaginary ? "IM" : "RE"},
                                                            {"$(ReIm)", imaginary ? "Im" : "Re"},
                                                            {"$(realimag)", imaginary ? "imag" : "real"},
                                                            {"$(REALIMAG)", imaginary ? "IMAG" : "REAL"},
                                                            {"$(RealImag)", imaginary ? "Imag" : "Real"}};
  std::string name = pattern.string();
  for (const auto& [word, value] : words) detail::replace_all(name, word, value);
  return name;
}

bool is_present(const fs::path& pattern, std::string_view correlation) {
  std::error_code absent;
  return exists(file_name(pattern, correlation, false), absent) ||
         exists(file_name(pattern, correlation, true), absent);
}

std::vector<std::string_view> correlations_of(const fs::path& pattern, bool circular) {
  const auto& names = circular ? circular_names : linear_names;
  if (file_name(pattern, "xx", false) == file_name(pattern, "yy", false)) return {names[0]};
  if (!is_present(pattern, names[0]) && is_present(pattern, (circular ? linear_names : circular_names)[0])) {
    throw InputError(fmt::format("{}: the files are those of {} feeds, but the telescope's feeds are {}",
                                 pattern.string(), circular ? "linear" : "circular", circular ? "circular" : "linear"));
  }
  if (is_present(pattern, names[1]) || is_present(pattern, names[2])) return {names.begin(), names.end()};
  return {names[0], names[3]};
}

/// Where a file keeps l, m and frequency.
struct Grid {
  std::array<std::int64_t, 3> sizes{};
  std::array<std::int64_t, 3> strides{};
  std::array<double, 2> l_extent{};
  std::array<double, 2> m_extent{};
  std::vector<double> frequency_hz;

  bool operator==(const Grid&) const = default;
};

/// The axis that `wanted` names or, without it, that has one of the `usual` types; negated by a minus sign on either.
FitsAxis find_axis(const FitsArray& file, const char* role, const std::string& wanted, std::string_view usual) {
  const std::string name = detail::lower_case(detail::trim(wanted, "+- "));
  const detail::Fields names = detail::split(name.empty() ? usual : name, detail::Separator::blanks);
  std::vector<std::string> types;
  for (FitsAxis axis : file.axes()) {
    types.push_back(detail::excerpt(axis.type));
    if (std::ranges::count(names, detail::trim(axis.type, "+-")) == 0 && name != std::to_string(axis.number)) continue;
    if (wanted.empty() ? axis.type.starts_with('-') : wanted.starts_with('-')) {
      axis.first = -axis.first;
      axis.step = -axis.step;
    }
    return axis;
  }
  file.refuse(fmt::format("has axes of types {}; expected one for {} of type {}", fmt::join(types, ", "), role,
                          fmt::join(names, " or ")));
}

std::array<double, 2> extent_of(const FitsArray& file, const FitsAxis& axis) {
  if (axis.size < 2 || axis.step == 0) {
    file.refuse(
        fmt::format("axis {} has no extent; expected 2 samples or more, and a CDELT other than 0", axis.number));
  }
  const double unit = file.radians_per_unit(axis);
  return {axis.first * unit, axis.at(axis.size - 1) * unit};
}

Grid read_grid(const FitsArray& file, const FitsCubeOptions& options) {
  const FitsAxis l = find_axis(file, "l", options.l_axis, "l x px");
  const FitsAxis m = find_axis(file, "m", options.m_axis, "m y py");
  const FitsAxis frequency = find_axis(file, "frequency", "", "freq frequency");
  if (l.number == m.number || l.number == frequency.number || m.number == frequency.number) {
    file.refuse("one axis is taken for two of l, m and frequency; name both l_axis and m_axis");
  }
  for (const FitsAxis& axis : file.axes()) {
    if (axis.size > 1 && axis.number != l.number && axis.number != m.number && axis.number != frequency.number) {
      file.refuse(fmt::format("axis {} has {} samples; expected only l, m and frequency", axis.number, axis.size));
    }
  }
  Grid grid{{l.size, m.size, frequency.size},
            {l.stride, m.stride, frequency.stride},
            extent_of(file, l),
            extent_of(file, m),
            {}};
  // Unevenly spaced planes are listed one by one. A key has room for three digits.
  const bool listed = file.number("GFREQ1").has_value();
  for (std::int64_t k = 0; k < frequency.size; ++k) {
    const auto value = listed ? file.number(fmt::format("GFREQ{}", k + 1)) : frequency.at(k);
    if (!value) file.refuse(fmt::format("has GFREQ1, but no GFREQ{}", k + 1));
    grid.frequency_hz.push_back(*value * file.hz_per_unit(frequency));
  }
  return grid;
}

/// The file's planes, by increasing frequency.
std::vector<std::int64_t> order_planes(const FitsArray& file, const Grid& grid, std::vector<double>& frequency_hz) {
  std::vector<std::int64_t> planes(grid.frequency_hz.size());
  std::iota(planes.begin(), planes.end(), 0);
  std::ranges::sort(planes, {}, [&](std::int64_t plane) { return grid.frequency_hz[plane]; });
  for (const std::int64_t plane : planes) frequency_hz.push_back(grid.frequency_hz[plane]);
  if (frequency_hz[0] <= 0 || std::ranges::adjacent_find(frequency_hz) != frequency_hz.end()) {
    file.refuse("its planes' frequencies are not all different and above 0 Hz");
  }
  // A cube has two planes or more, and is scaled with frequency beyond them.
  if (planes.size() == 1) {
    planes.push_back(0);
    frequency_hz.push_back(frequency_hz[0] * (1 + 1e-12));
  }
  return planes;
}

}  // namespace

bool detail::names_circular_cube(const fs::path& pattern) {
  return is_present(pattern, circular_names[0]) && !is_present(pattern, linear_names[0]);
}

std::vector<fs::path> fits_cube_files(const fs::path& pattern, const FitsCubeOptions& options) {
  const std::string filled = file_name(pattern, "xx", false).filename().string();
  if (filled.find("$(") != std::string::npos || file_name(pattern, "xx", false) == file_name(pattern, "xx", true)) {
    throw InputError(fmt::format("{}: expected a pattern such as beam_$(corr)_$(reim).fits", pattern.string()));
  }
  std::vector<fs::path> files;
  for (const std::string_view correlation : correlations_of(pattern, options.circular_feeds)) {
    for (const bool imaginary : {false, true}) files.push_back(file_name(pattern, correlation, imaginary));
  }
  return files;
}

TabulatedBeam read_fits_cube(const fs::path& pattern, const FitsCubeOptions& options) {
  const std::vector<fs::path> files = fits_cube_files(pattern, options);
  const FitsArray first(files.front());
  const Grid grid = read_grid(first, options);
  TabulatedBeam beam;
  beam.l_samples = grid.sizes[0];
  beam.m_samples = grid.sizes[1];
  beam.correlations = static_cast<int>(files.size() / 2);
  beam.l_extent = grid.l_extent;
  beam.m_extent = grid.m_extent;
  const std::vector<std::int64_t> planes = order_planes(first, grid, beam.frequency_hz);
  for (std::size_t part = 0; part < files.size(); ++part) {
    const FitsArray file(files[part]);
    if (read_grid(file, options) != grid)
      file.refuse(fmt::format("its axes differ from those of {}", files[0].string()));
    const std::vector<double> values = file.values();
    beam.values.resize(beam.l_samples * beam.m_samples * planes.size() * beam.correlations);
    double* to = reinterpret_cast<double*>(beam.values.data()) + part;
    for (std::int64_t l = 0, cell = 0; l < beam.l_samples; ++l) {
      for (std::int64_t m = 0; m < beam.m_samples; ++m) {
        for (const std::int64_t plane : planes) {
          to[files.size() * cell++] = values[l * grid.strides[0] + m * grid.strides[1] + plane * grid.strides[2]];
        }
      }
    }
  }
  return beam;
}

}  // namespace fringekit
