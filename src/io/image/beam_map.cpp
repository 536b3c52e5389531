#include "fringekit/io/beam_map.hpp"

#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "fringekit/astro/time.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/fits/image_file.hpp"
#include "io/plot/chart.hpp"

namespace fringekit {
namespace {

using detail::Chart, detail::FitsImageFile, detail::StagedFile;

/// The power is what an unpolarised source of 1 Jy gives in the mean of the two feeds.
SkyImage power_of(const BeamMap& map, const Simulation& simulation) {
  SkyImage power;
  power.width = power.height = map.size;
  power.pixel_rad = map.pixel_rad;
  power.centre = map.centre;
  power.frequency_hz = map.frequency_hz;
  power.bandwidth_hz = std::abs(simulation.observation.channel_width_hz);
  power.start = map.time;
  power.telescope = simulation.telescope.name;
  power.telescope_itrf_m = simulation.telescope.centre_itrf_m;
  power.precision = FloatWidth::double_precision;
  power.pixels.resize(map.size * map.size);
  for (std::size_t k = 0; k < map.jones.size(); ++k) power.pixels[k / 4] += std::norm(map.jones[k]) / 2;
  return power;
}

/// Writes the power as an image, and then the extension JONES with the axes (y, x, feed, component, real or imaginary).
void write_beam_fits(const StagedFile& file, const SkyImage& power, std::span<const std::complex<double>> jones) {
  FitsImageFile image(file, power);
  image.write_rows<double>(0, power.pixels);
  image.finish(power);
  fitsfile* fits = nullptr;
  int status = 0;
  if (fits_open_diskfile(&fits, absolute(file.path()).c_str(), READWRITE, &status) == 0) {
    fits_update_key_str(fits, "BUNIT", "", "The power for an unpolarised source of unit flux", &status);
    std::array<LONGLONG, 5> extents{2, 2, 2, power.width, power.height};
    fits_create_imgll(fits, DOUBLE_IMG, extents.size(), extents.data(), &status);
    fits_write_key_str(fits, "EXTNAME", "JONES", "Axes: real or imaginary, component, feed, x, y", &status);
    // CFITSIO converts in a buffer of its own; its signature merely lacks the const.
    fits_write_img(fits, TDOUBLE, 1, 2 * std::ssize(jones), const_cast<std::complex<double>*>(jones.data()), &status);
    fits_close_file(fits, &status);
  }
  if (status != 0)
    throw Error(fmt::format("{}: cannot be written: CFITSIO's status is {}", file.target().string(), status));
}

/// Draws the power in decibels below its peak, with east to the left.
Chart draw_beam(const std::string& antenna, const SkyImage& power) {
  constexpr double range_db = 50;
  const double peak = std::ranges::max(power.pixels);
  const std::int64_t middle = power.width / 2;
  // Direction cosines are as good as angles only near the axis.
  const bool narrow = power.pixel_rad * static_cast<double>(middle) < 0.2;
  const double step = power.pixel_rad * (narrow ? 180 / pi : 1);
  const double first = -(static_cast<double>(middle) + 0.5) * step;
  const double last = first + static_cast<double>(power.width) * step;
  std::string time = to_iso_8601(power.start, 0);
  std::ranges::replace(time, 'T', ' ');
  Chart chart(fmt::format("{}: beam of {}", detail::shortened(power.telescope, 32), antenna),
              fmt::format("{:g} MHz,  {} UTC,  peak power {:.4g}", power.frequency_hz / 1e6, time, peak),
              {narrow ? "East (deg)" : "l (east)", -first, -last}, {narrow ? "North (deg)" : "m (north)", first, last});
  chart.add_colour_scale({"Power below the peak (dB)", -range_db, 0});
  chart.paint([&](double east, double north) {
    const auto pixel = [&](double offset) {
      return std::clamp(static_cast<std::int64_t>((offset - first) / step), std::int64_t{0}, power.width - 1);
    };
    const double value = power.pixels[pixel(north) * power.width + pixel(-east)];
    return value > 0 ? 1 + 10 * std::log10(value / peak) / range_db : std::nan("");
  });
  return chart;
}

}  // namespace

struct BeamMapWriter::Files {
  StagedFile fits, png;
};

BeamMapWriter::BeamMapWriter(const std::filesystem::path& fits, const std::filesystem::path& png, bool overwrite)
    : files_(new Files{{fits, overwrite}, {png, overwrite}}) {}

BeamMapWriter::~BeamMapWriter() = default;

double BeamMapWriter::write(const BeamMap& map, const Simulation& simulation, const std::string& antenna,
                            const std::vector<std::string>& history) {
  if (!files_) throw Error("a BeamMapWriter writes one map");
  if (map.size < 1 || std::ssize(map.jones) != 4 * map.size * map.size) {
    throw ShapeError(fmt::format("a beam map of {0} by {0} Jones matrices has {1} values", map.size, map.jones.size()));
  }
  const std::unique_ptr<Files> files = std::move(files_);
  SkyImage power = power_of(map, simulation);
  power.history = history;
  write_beam_fits(files->fits, power, map.jones);
  draw_beam(antenna, power).canvas().write_png(files->png);
  StagedFile::commit_together({&files->png, &files->fits});
  return std::ranges::max(power.pixels);
}

}  // namespace fringekit
