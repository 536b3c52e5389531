#include "operators/imaging/row_terms.hpp"

#include <cmath>

#include "astro/mount.hpp"
#include "fringekit/astro/frame.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

/// The inverse of `project`.
Vector3 combine(const Axes& axes, const Vector3& parts) {
  Vector3 sum{};
  for (int k = 0; k < 3; ++k) sum[k] = parts[0] * axes.x[k] + parts[1] * axes.y[k] + parts[2] * axes.z[k];
  return sum;
}

Turn turn_by(double angle_rad) { return {std::cos(angle_rad), std::sin(angle_rad)}; }

void require_site(const VisibilityHeader& header) {
  if (header.telescope.centre_itrf_m == Vector3{}) {
    throw InputError("the telescope has no site, which a drift scan and parallactic rotation need");
  }
}

}  // namespace

RowGeometry::RowGeometry(const VisibilityHeader& header, const Direction& centre, const StokesRecipe& recipe)
    : header_(&header), centre_(centre), recipe_(recipe), site_(site_axes(header.telescope.centre_itrf_m)) {
  if (!recipe.with_mounts || !recipe.turns()) return;
  require_site(header);
  for (const Antenna& antenna : header.telescope.antennas) antenna_sites_.push_back(site_axes(antenna.itrf_m));
}

const RowGeometry::Frames& RowGeometry::frames(const JulianDate& time) {
  return frames_.at(time, [&] {
    const ObserverFrame observer(time, header_->earth, header_->telescope.centre_itrf_m);
    const Axes centre = observer.uvw_axes(centre_);
    return Frames{centre, header_->pointing ? observer.uvw_axes(*header_->pointing) : centre};
  });
}

double RowGeometry::angle_rad(std::int32_t index, const JulianDate& time) {
  const Antenna& antenna = header_->telescope.antennas.at(index);
  if (!recipe_.with_mounts) return antenna.feed_angle_rad;
  // In a drift scan the feeds keep their place over the ground, whatever the mount could do.
  const Mount mount = header_->phase_centre && !header_->stares_at_zenith ? antenna.mount : Mount::fixed;
  if (mount == Mount::unknown) {
    throw InputError("the mount of antenna " + antenna.name +
                     " is of no known kind, so its rotation cannot be removed; "
                     "mend the file's mount, or image the data as they are with --polarisation-frame sky");
  }
  // A phase shift leaves Q and U on the axes of the pointing.
  return antenna.feed_angle_rad + mount_angle_rad(mount, antenna_sites_[index], frames(time).pointing);
}

RowTerms RowGeometry::terms(const VisibilityRow& row) {
  RowTerms terms;
  terms.is_cross = row.antenna1 != row.antenna2;
  terms.is_finite = std::isfinite(row.uvw_m[0] + row.uvw_m[1] + row.uvw_m[2]);
  if (!terms.is_cross || !terms.is_finite) return terms;
  const bool drifts = !header_->phase_centre;
  const Vector3 uvw_m = drifts ? project(frames(row.time).centre, combine(site_, row.uvw_m)) : row.uvw_m;
  for (int axis = 0; axis < 3; ++axis) terms.uvw_m[axis] = uvw_m[axis];
  if (drifts) terms.delay_m = uvw_m[2];
  if (recipe_.turns()) {
    const double first = angle_rad(row.antenna1, row.time), second = angle_rad(row.antenna2, row.time);
    if (recipe_.turns_i_and_v) terms.difference = turn_by(first - second);
    if (recipe_.turns_q_and_u) terms.sum = turn_by(first + second);
  }
  return terms;
}

Direction zenith_at(const VisibilityHeader& header, const JulianDate& time) {
  require_site(header);
  const Vector3& site_m = header.telescope.centre_itrf_m;
  const ObserverFrame frame(time, header.earth, site_m);
  Direction zenith{frame.lst_rad(), to_geodetic(site_m).latitude_rad};
  // Each step leaves only the aberration of the last, which is 1e-4 of it.
  for (int step = 0; step < 4; ++step) {
    const Vector3 lmn = project(frame.uvw_axes(zenith), site_axes(site_m).z);
    const auto [x, y, z] = combine(tangent_axes(zenith.ra_rad, zenith.dec_rad), lmn);
    zenith = {std::atan2(y, x) + (y < 0 ? 2 * pi : 0), std::atan2(z, std::hypot(x, y))};
  }
  return zenith;
}

}  // namespace fringekit::detail
