#include <fmt/format.h>

#include <cmath>

#include "fringekit/io/instrument.hpp"
#include "io/hdf5/file.hpp"
#include "io/text/fields.hpp"
#include "io/text/heading.hpp"

namespace fringekit {
namespace {

using detail::hdf5::Dataset;
using detail::hdf5::File;
using detail::hdf5::Shape;

constexpr std::int64_t max_gains = std::int64_t{1} << 28;

void read_feed(const Dataset& dataset, int feed, GainTable& table) {
  const Shape& shape = dataset.shape();
  const std::int64_t count = dataset.size(max_gains);
  if (!dataset.complex_part_bytes())
    dataset.refuse("is not complex; expected the gains as NumPy's complex64 or complex128");
  const auto gains = dataset.values<std::complex<double>>(max_gains);
  table.values.resize(count * table.feeds);
  for (std::int64_t k = 0; k < count; ++k) {
    if (!std::isfinite(gains[k].real()) || !std::isfinite(gains[k].imag())) {
      dataset.refuse(fmt::format("is not finite at (time, frequency, antenna) index ({}, {}, {})",
                                 k / shape[2] / shape[1], k / shape[2] % shape[1], k % shape[2]));
    }
    table.values[k * table.feeds + feed] = gains[k];
  }
}

/// From `freq (Hz)`, or else from a dataset whose name gives another unit, such as `freq (MHz)`.
std::vector<double> read_frequencies(const File& file, std::int64_t count) {
  std::string name = "freq (Hz)";
  for (const std::string& member : file.has(name) ? std::vector<std::string>() : file.members("/")) {
    if (is_named(detail::parse_column_name(member), "freq freqs frequency frequencies")) name = member;
  }
  const Dataset dataset = file.dataset(name);
  std::vector<double> hz = dataset.require_shape({count}).finite_values();
  try {
    const double unit_hz = unit_of(detail::parse_column_name(name), detail::Quantity::frequency, 1);
    for (double& frequency : hz) detail::require_radio_frequency(frequency *= unit_hz);
  } catch (const detail::BadText& problem) {
    dataset.refuse(fmt::format("cannot be used: {}", problem.what()));
  }
  return hz;
}

/// Both feeds would otherwise take the first one's gains.
void refuse_misnamed_feed(const File& file) {
  for (const std::string& member : file.members("/")) {
    const std::string name = detail::parse_column_name(member).name;
    const bool like_second = name.find("ypol") != std::string::npos || name.starts_with("gainy") ||
                             name.starts_with("gainsy") || detail::is_misspelling(name, "gainypol");
    if (member != "gain_xpol" && like_second) {
      file.refuse(fmt::format("has {} but no gain_ypol, which is the name of the second feed's gains",
                              detail::excerpt(member)));
    }
  }
}

}  // namespace

GainTable read_gain_table(const std::filesystem::path& path, const Telescope& telescope) {
  const File file = File::open(path);
  const Dataset x = file.dataset("gain_xpol");
  const Shape& shape = x.shape();
  if (shape.size() != 3 || shape[0] < 1 || shape[1] < 1 || shape[2] != std::ssize(telescope.antennas)) {
    x.refuse(fmt::format("has shape {}; expected (times, frequencies, {} antennas)", detail::hdf5::shape_text(shape),
                         telescope.antennas.size()));
  }
  GainTable table;
  table.times = shape[0];
  if (shape[1] > 1) table.frequency_hz = read_frequencies(file, shape[1]);
  table.feeds = file.has("gain_ypol") ? 2 : 1;
  if (table.feeds == 1) refuse_misnamed_feed(file);
  read_feed(x, 0, table);
  if (table.feeds == 2) read_feed(file.dataset("gain_ypol").require_shape(shape), 1, table);
  return table;
}

}  // namespace fringekit
