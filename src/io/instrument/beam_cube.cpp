#include "fringekit/io/beam.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/hdf5/file.hpp"
#include "io/text/units.hpp"

namespace fringekit {
namespace {

using detail::hdf5::Dataset;
using detail::hdf5::File;
using detail::hdf5::Shape;

constexpr std::int64_t max_values = std::int64_t{1} << 30;

int correlations_of(const Dataset& cube) {
  const Shape& shape = cube.shape();
  if (shape.size() >= 3 && std::min({shape[0], shape[1], shape[2]}) >= 2) {
    const Shape last(shape.begin() + 3, shape.end());
    if (last.empty() || last == Shape{1}) return 1;
    if (last == Shape{2}) return 2;
    if (last == Shape{4} || last == Shape{2, 2}) return 4;
  }
  cube.refuse(fmt::format(
      "has shape {}; expected (l, m, frequency), each of 2 or more, and then nothing, (1), (2), (4) or (2, 2)",
      detail::hdf5::shape_text(shape)));
}

/// The size of the unit that the dataset's attribute states, or 1.
double stated_unit(const Dataset& dataset, detail::Quantity quantity) {
  const std::string unit = dataset.text_attribute("units") + dataset.text_attribute("unit");
  return unit_size(unit, quantity).value_or(1);
}

std::vector<double> read_extents(const Dataset& dataset) {
  std::vector<double> ends = dataset.require_shape({2, 2}).finite_values();
  const double unit_rad = stated_unit(dataset, detail::Quantity::angle);
  // The margin is for a cube of the whole sky that has a border.
  constexpr double farthest_cosine = 1.05;
  for (double& end : ends) {
    end *= unit_rad;
    if (std::abs(end) > farthest_cosine) {
      dataset.refuse(
          fmt::format("reaches {:g}, but holds direction cosines, which end at 1; for degrees, convert them "
                      "or give it the attribute units = 'deg'",
                      end));
    }
  }
  if (ends[0] == ends[1] || ends[2] == ends[3]) dataset.refuse("has an axis whose first and last samples coincide");
  return ends;
}

std::vector<double> read_plane_frequencies(const Dataset& dataset, std::int64_t planes) {
  std::vector<double> hz = dataset.require_shape({planes}).finite_values();
  const double unit_hz = stated_unit(dataset, detail::Quantity::frequency);
  for (double& frequency : hz) frequency *= unit_hz;
  if (hz[0] < detail::min_frequency_hz) {
    dataset.refuse(fmt::format("starts at {} Hz; expected positive frequencies in Hz, not in MHz or GHz", hz[0]));
  }
  const auto unsorted = std::ranges::adjacent_find(hz, std::greater_equal<>());
  if (unsorted != hz.end()) {
    dataset.refuse(fmt::format("has {} Hz after {} Hz; expected increasing frequencies", unsorted[1], unsorted[0]));
  }
  return hz;
}

std::vector<std::complex<double>> read_values(const Dataset& cube, int correlations) {
  std::vector<std::complex<double>> values;
  if (cube.complex_part_bytes()) {
    values = cube.values<std::complex<double>>(max_values);
  } else {
    const std::vector<double> real = cube.values<double>(max_values);
    values.assign(real.begin(), real.end());
  }
  const auto bad = std::ranges::find_if_not(
      values, [](std::complex<double> value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); });
  if (bad != values.end()) {
    const std::int64_t cell = (bad - values.begin()) / correlations;
    const Shape& shape = cube.shape();
    cube.refuse(fmt::format("is not finite at (l, m, frequency) index ({}, {}, {})", cell / shape[2] / shape[1],
                            cell / shape[2] % shape[1], cell % shape[2]));
  }
  return values;
}

}  // namespace

TabulatedBeam read_beam_cube(const std::filesystem::path& path) {
  const File file = File::open(path);
  const std::string group = !file.has("beam") && file.has("in/beam") ? "in/" : "";
  const Dataset cube = file.dataset(group + "beam");
  TabulatedBeam beam;
  beam.correlations = correlations_of(cube);
  beam.l_samples = cube.shape()[0];
  beam.m_samples = cube.shape()[1];

  const std::vector<double> ends = read_extents(file.dataset(group + "beam_lm_extents"));
  beam.l_extent = {ends[0], ends[1]};
  beam.m_extent = {ends[2], ends[3]};

  beam.frequency_hz = read_plane_frequencies(file.dataset(group + "beam_freq_map"), cube.shape()[2]);
  beam.values = read_values(cube, beam.correlations);
  return beam;
}

}  // namespace fringekit
