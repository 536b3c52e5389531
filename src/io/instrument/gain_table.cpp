#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/io/instrument.hpp"
#include "io/hdf5/file.hpp"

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
  if (shape[1] > 1) table.frequency_hz = file.dataset("freq (Hz)").require_shape({shape[1]}).finite_values();
  table.feeds = file.has("gain_ypol") ? 2 : 1;
  read_feed(x, 0, table);
  if (table.feeds == 2) read_feed(file.dataset("gain_ypol").require_shape(shape), 1, table);
  return table;
}

}  // namespace fringekit
