#include "io/image/beam_map.hpp"

#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fringekit/astro/time.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/fits/image_file.hpp"

namespace fringekit::detail {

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
  Chart chart(fmt::format("{}: beam of {}", power.telescope.substr(0, 32), antenna),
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

}  // namespace fringekit::detail
