#include "io/fits/image_file.hpp"

#include <erfa.h>
#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>

#include "fringekit/astro/time.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/fits/stokes_axis.hpp"

namespace fringekit::detail {
namespace {

constexpr double degree = pi / 180;

// A header may hold printable ASCII only.
std::string printable(std::string text) {
  for (char& letter : text) {
    if (letter < ' ' || letter > '~') letter = letter == '\t' ? ' ' : '?';
  }
  return text;
}

// CFITSIO does nothing once `status` is set, so it is looked at only in the end.
struct FitsFile {
  fitsfile* handle = nullptr;
  int status = 0;

  void text(const std::string& key, const std::string& value, const char* comment = nullptr) {
    fits_write_key_str(handle, key.c_str(), printable(value).c_str(), comment, &status);
  }
  void number(const std::string& key, double value, const char* comment = nullptr) {
    // casacore complains of a number that is wider than the fixed format's 20 columns.
    int digits = 17;
    while (fmt::formatted_size("{:.{}G}", value, digits) > 20) --digits;
    fits_write_key_dbl(handle, key.c_str(), value, -digits, comment, &status);
  }
  void axis(int index, const char* type, double pixel, double value, double step, const char* unit) {
    const std::string suffix = std::to_string(index);
    text("CTYPE" + suffix, type);
    number("CRPIX" + suffix, pixel);
    number("CRVAL" + suffix, value);
    number("CDELT" + suffix, step);
    text("CUNIT" + suffix, unit);
  }
};

void write_coordinates(FitsFile& fits, const SkyImage& image) {
  const auto centre_pixel = [](std::int64_t pixels) {
    const std::int64_t from_zero = pixels / 2;
    return static_cast<double>(from_zero + 1);
  };
  const double pixel_deg = image.pixel_rad / degree;
  fits.axis(1, "RA---SIN", centre_pixel(image.width), eraAnp(image.centre.ra_rad) / degree, -pixel_deg, "deg");
  fits.axis(2, "DEC--SIN", centre_pixel(image.height), image.centre.dec_rad / degree, pixel_deg, "deg");
  fits.axis(3, "FREQ", 1, image.frequency_hz, image.bandwidth_hz > 0 ? image.bandwidth_hz : 1, "Hz");
  const auto code = [](Correlation stokes) { return stokes_label(stokes).code; };
  const int step = image.stokes.size() > 1 ? code(image.stokes[1]) - code(image.stokes[0]) : 1;
  fits.axis(4, "STOKES", 1, code(image.stokes[0]), step, "");
  fits.number("LONPOLE", 180, "The default would turn an image of the north pole");
  fits.text("RADESYS", "ICRS");
  if (!image.spectral_frame.empty()) fits.text("SPECSYS", image.spectral_frame);
  fits.number("RESTFRQ", image.frequency_hz, "[Hz]");
}

// WCSLIB warns unless the date and the site are each given in both of their forms.
void write_observation(FitsFile& fits, const SkyImage& image, const std::string& date) {
  if (!image.object.empty()) fits.text("OBJECT", image.object);
  fits.text("TELESCOP", image.telescope);
  fits.text("TIMESYS", "UTC");
  fits.text("DATE-OBS", date);
  fits.number("MJD-OBS", (image.start.day - 2400000.5) + image.start.fraction);

  Vector3 site = image.telescope_itrf_m;
  if (site == Vector3{}) return;
  fits.number("OBSGEO-X", site[0], "[m]");
  fits.number("OBSGEO-Y", site[1], "[m]");
  fits.number("OBSGEO-Z", site[2], "[m]");
  // FITS takes the IAU 1976 ellipsoid, which is 3 m larger than WGS84.
  double longitude = 0;
  double latitude = 0;
  double height = 0;
  eraGc2gde(6378140, 1 / 298.2577, site.data(), &longitude, &latitude, &height);
  fits.number("OBSGEO-L", longitude / degree, "[deg]");
  fits.number("OBSGEO-B", latitude / degree, "[deg]");
  fits.number("OBSGEO-H", height, "[m]");
}

void write_beam(FitsFile& fits, const SynthesisedBeam& beam) {
  fits.number("BMAJ", beam.major_rad / degree, "[deg]");
  fits.number("BMIN", beam.minor_rad / degree, "[deg]");
  fits.number("BPA", beam.position_angle_rad / degree, "[deg]");
}

// CASA takes no beam of size 0. A blank channel gets the header's, which misstates no pixel. One with pixels gets the
// least size that a float holds, so that it does not pass for fitted.
SynthesisedBeam beam_in_table(const SkyImage& image, std::int64_t channel, const SynthesisedBeam& in_header) {
  if (image.beams[channel].major_rad > 0) return image.beams[channel];
  if (std::isnan(image.pixels[channel * image.width * image.height])) return in_header;
  constexpr double least_rad = std::numeric_limits<float>::min() * degree / 3600;
  return {least_rad, least_rad, 0};
}

// CASA's table of a beam for each plane.
void write_beam_table(FitsFile& fits, const SkyImage& image, const SynthesisedBeam& in_header) {
  std::array<const char*, 5> names{"BMAJ", "BMIN", "BPA", "CHAN", "POL"};
  std::array<const char*, 5> forms{"1E", "1E", "1E", "1J", "1J"};
  std::array<const char*, 5> units{"arcsec", "arcsec", "deg", "", ""};
  fits_create_tbl(fits.handle, BINARY_TBL, 0, names.size(), const_cast<char**>(names.data()),
                  const_cast<char**>(forms.data()), const_cast<char**>(units.data()), "BEAMS", &fits.status);
  fits_write_key_lng(fits.handle, "EXTVER", 1, nullptr, &fits.status);
  fits_write_key_lng(fits.handle, "NCHAN", image.channels, nullptr, &fits.status);
  fits_write_key_lng(fits.handle, "NPOL", std::ssize(image.stokes), nullptr, &fits.status);
  for (std::int64_t row = 0; row < image.channels * std::ssize(image.stokes); ++row) {
    const std::int64_t channel = row % image.channels, stokes = row / image.channels;
    const SynthesisedBeam beam = beam_in_table(image, channel, in_header);
    std::array<double, 5> values{3600 * beam.major_rad / degree, 3600 * beam.minor_rad / degree,
                                 beam.position_angle_rad / degree, static_cast<double>(channel),
                                 static_cast<double>(stokes)};
    for (int column = 0; column < std::ssize(values); ++column) {
      fits_write_col(fits.handle, TDOUBLE, column + 1, row + 1, 1, 1, &values[column], &fits.status);
    }
  }
}

void write_history(FitsFile& fits, const std::vector<std::string>& history) {
  for (const std::string& entry : history) {
    std::istringstream lines(entry);
    for (std::string line; std::getline(lines, line);) {
      // CFITSIO would cut a long line within a word.
      constexpr std::size_t card_width = 72;
      while (line.size() > card_width && line.rfind(' ', card_width) != std::string::npos) {
        const std::size_t cut = line.rfind(' ', card_width);
        fits_write_history(fits.handle, printable(line.substr(0, cut)).c_str(), &fits.status);
        line.erase(0, cut + 1);
      }
      fits_write_history(fits.handle, printable(line).c_str(), &fits.status);
    }
  }
}

}  // namespace

void write_fits(const StagedFile& file, const SkyImage& image) {
  const std::string date = to_iso_8601(image.start, 6);
  // As a "disk file" with an absolute path, nothing in the name is taken for CFITSIO's syntax.
  FitsFile fits;
  errno = 0;
  fits_create_diskfile(&fits.handle, std::filesystem::absolute(file.path()).c_str(), &fits.status);
  if (fits.status == 0) {
    std::array<LONGLONG, 4> extents{image.width, image.height, image.channels, std::ssize(image.stokes)};
    const int type = image.precision == FloatWidth::double_precision ? DOUBLE_IMG : FLOAT_IMG;
    fits_create_imgll(fits.handle, type, extents.size(), extents.data(), &fits.status);
    fits.text("BUNIT", image.unit + "/beam");
    fits.text("BTYPE", "Intensity");
    fits.text("ORIGIN", "fringekit");
    const auto beam = std::ranges::find_if(image.beams, [](const SynthesisedBeam& each) { return each.major_rad > 0; });
    const bool has_beam = beam != image.beams.end(), has_table = has_beam && image.channels > 1;
    if (has_beam) write_beam(fits, *beam);
    if (has_table)
      fits_write_key_log(fits.handle, "CASAMBM", 1, "Each plane's beam is in the table BEAMS", &fits.status);
    write_coordinates(fits, image);
    write_observation(fits, image, date);
    write_history(fits, image.history);
    // CFITSIO converts in a buffer of its own; its signature merely lacks the const.
    fits_write_img(fits.handle, TDOUBLE, 1, std::ssize(image.pixels), const_cast<double*>(image.pixels.data()),
                   &fits.status);
    if (has_table) write_beam_table(fits, image, *beam);
    fits_close_file(fits.handle, &fits.status);
  }
  if (fits.status == 0) return;
  std::array<char, FLEN_STATUS> cause{};
  fits_get_errstatus(fits.status, cause.data());
  const bool system_failed =
      errno != 0 && (fits.status == WRITE_ERROR || fits.status == SEEK_ERROR || fits.status == FILE_NOT_CLOSED);
  throw Error(fmt::format("{}: cannot be written: {}", file.target().string(),
                          system_failed ? std::strerror(errno) : cause.data()));
}

}  // namespace fringekit::detail
