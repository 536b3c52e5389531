#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/constants.hpp"
#include "fringekit/io/beam.hpp"
#include "io/fits/fits_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace {

using detail::FitsArray;
using detail::FitsAxis;

/// In the order of the file.
enum AxisIndex { azimuth, zenith_angle, frequency, feed, window, vector, part };

std::vector<FitsAxis> checked_axes(const FitsArray& file) {
  if (file.text("BTYPE") != "efield") {
    file.refuse(fmt::format("BTYPE is {}; expected 'efield', since a power beam has no phase",
                            detail::excerpt(file.text("BTYPE"))));
  }
  if (const std::string system = file.text("COORDSYS"); !system.empty() && system != "az_za") {
    file.refuse(
        fmt::format("COORDSYS is {}; expected 'az_za', a grid of azimuth and zenith angle", detail::excerpt(system)));
  }
  const std::vector<std::string> expected{"azimuth", "zenangle", "freq", "feedind", "if", "vecind", "complex"};
  std::vector<FitsAxis> axes = file.axes();
  if (!std::ranges::equal(axes, expected, {}, &FitsAxis::type)) {
    file.refuse(fmt::format("its axes are not those of a beamfits file: {}", fmt::join(expected, ", ")));
  }
  if (axes[feed].size != 2 || axes[window].size != 1 || axes[vector].size != 2 || axes[part].size != 2) {
    file.refuse(fmt::format("has {} feeds, {} windows, {} basis vectors and {} complex parts; expected 2, 1, 2 and 2",
                            axes[feed].size, axes[window].size, axes[vector].size, axes[part].size));
  }
  for (const AxisIndex k : {azimuth, zenith_angle, frequency}) {
    if (axes[k].size == 1 ? k != frequency : !(axes[k].step > 0)) {
      file.refuse(fmt::format("its {} axis does not increase", axes[k].type));
    }
  }
  return axes;
}

/// Sets the x feed's angle, and returns the file's index of the x feed.
int read_feeds(const FitsArray& file, FieldBeam& beam) {
  std::string feeds = file.text("FEEDLIST");
  std::erase_if(feeds, [](char c) { return c < 'a' || c > 'z'; });
  const std::string orientation = file.text("XORIENT");
  // Where a file does not say, pyuvdata takes x to point east.
  const bool x_north = orientation.empty() ? feeds == "ne" : orientation.starts_with('n');
  if (feeds == "en" || feeds == "ne") feeds = (feeds == "ne") == x_north ? "xy" : "yx";
  if (feeds != "xy" && feeds != "yx") {
    file.refuse(
        fmt::format("FEEDLIST is {}; expected the linear feeds x and y", detail::excerpt(file.text("FEEDLIST"))));
  }
  const int x = feeds == "xy" ? 0 : 1;
  beam.feed_angle_rad = x_north ? 0 : pi / 2;
  if (const std::string listed = file.text("FEEDANG"); !listed.empty()) {
    try {
      const std::vector<double> angles = detail::parse_list(listed);
      if (angles.size() != 2) throw detail::BadText("expected two angles");
      beam.feed_angle_rad = angles[x];
    } catch (const detail::BadText& problem) {
      file.refuse(fmt::format("FEEDANG: {}", problem.what()));
    }
  }
  return x;
}

/// (vector, component, zenith angle, azimuth), with the component along azimuth first.
std::vector<double> read_basis(FitsArray& file, const std::vector<FitsAxis>& axes) {
  if (!file.move_to("BASISVEC")) file.refuse("has no BASISVEC extension, which says what its components are");
  const std::array<std::int64_t, 4> expected{axes[azimuth].size, axes[zenith_angle].size, 2, 2};
  if (!std::ranges::equal(file.shape(), expected)) {
    file.refuse(fmt::format("its BASISVEC is not of the shape ({})", fmt::join(expected, ", ")));
  }
  return file.values();
}

}  // namespace

FieldBeam read_beamfits(const std::filesystem::path& path) {
  FitsArray file(path);
  const std::vector<FitsAxis> axes = checked_axes(file);
  FieldBeam beam;
  beam.azimuths = axes[azimuth].size;
  beam.zenith_angles = axes[zenith_angle].size;
  beam.first_azimuth_rad = axes[azimuth].first * file.radians_per_unit(axes[azimuth]);
  beam.azimuth_step_rad = axes[azimuth].step * file.radians_per_unit(axes[azimuth]);
  beam.first_zenith_angle_rad = axes[zenith_angle].first * file.radians_per_unit(axes[zenith_angle]);
  beam.zenith_angle_step_rad = axes[zenith_angle].step * file.radians_per_unit(axes[zenith_angle]);
  if (std::abs(static_cast<double>(beam.azimuths) - 2 * pi / beam.azimuth_step_rad) > 1.001) {
    file.refuse("its azimuths do not make one full turn");
  }
  if (const std::string mount = file.text("MNTSTA"); !mount.empty() && mount != "fixed" && mount != "phased") {
    file.refuse(fmt::format(
        "MNTSTA is {}; expected 'fixed' or 'phased', since a beamfits pattern is taken as fixed to the ground. "
        "Give a dish's pattern as a cube",
        detail::excerpt(mount)));
  }
  const int x_feed = read_feeds(file, beam);
  const std::vector<double> data = file.values();
  const std::vector<double> basis = read_basis(file, axes);

  const std::int64_t pixels = axes[frequency].stride;
  beam.values.reserve(data.size() / 2);
  for (std::int64_t plane = 0; plane < axes[frequency].size; ++plane) {
    beam.frequency_hz.push_back(axes[frequency].at(plane) * file.hz_per_unit(axes[frequency]));
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (const int in_file : {x_feed, 1 - x_feed}) {
        const double* const real = &data[pixel + plane * pixels + in_file * axes[feed].stride];
        const double* const imaginary = real + axes[part].stride;
        const std::complex<double> first(real[0], -imaginary[0]);
        const std::complex<double> second(real[axes[vector].stride], -imaginary[axes[vector].stride]);
        for (const int component : {1, 0}) {
          beam.values.push_back(first * basis[component * pixels + pixel] +
                                second * basis[(2 + component) * pixels + pixel]);
        }
      }
    }
  }
  return beam;
}

}  // namespace fringekit
