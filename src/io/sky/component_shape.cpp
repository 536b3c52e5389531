// Whether a row is a point or a Gaussian, by the rules of each dialect.

#include <fmt/format.h>

#include <cmath>
#include <complex>

#include "io/sky/component_row.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Role;

double size_rad(const ComponentRow& row, Role role, double otherwise = 0) {
  const double value = row.number(role, otherwise);
  if (value < 0) row.fail(role, fmt::format("{} is negative", excerpt(row.text(role))));
  return value;
}

/// Takes the restoring beam out of a fitted shape. An axis that is not resolved becomes 0.
Ellipse deconvolved(const Ellipse& fitted, const Ellipse& beam) {
  // Convolution adds second moments, whose mean is `round` and whose excess along the major axis is `stretch`.
  const auto round = [](const Ellipse& e) { return (e.major_rad * e.major_rad + e.minor_rad * e.minor_rad) / 2; };
  const auto stretch = [](const Ellipse& e) {
    return (e.major_rad * e.major_rad - e.minor_rad * e.minor_rad) / 2 * std::polar(1.0, 2 * e.position_angle_rad);
  };
  const double mean = round(fitted) - round(beam);
  const std::complex<double> excess = stretch(fitted) - stretch(beam);
  // Less than this is the rounding of the fit.
  const double least = 1e-3 * beam.major_rad * beam.minor_rad;
  const auto axis_rad = [&](double square) { return square > least ? std::sqrt(square) : 0; };
  return make_ellipse(axis_rad(mean + std::abs(excess)), axis_rad(mean - std::abs(excess)), std::arg(excess) / 2, true);
}

Ellipse aegean_shape(const ComponentRow& row, const Ellipse& fitted) {
  const Ellipse beam = make_ellipse(size_rad(row, beam_major), size_rad(row, beam_minor), row.number(beam_orientation));
  if (beam.minor_rad > 0) return deconvolved(fitted, beam);
  // The ratio of the two fluxes is that of the source's area to the beam's.
  if (row.columns().has(peak_flux) && std::abs(row.number(i) / row.number(peak_flux) - 1) < 0.01) return {};
  row.fail(major,
           "includes the restoring beam, which the table does not give; have Aegean save psf_a, psf_b and psf_pa, "
           "with --table NAME.csv");
}

/// "point", "gaussian" or nothing.
std::string_view kind_of(const ComponentRow& row) {
  if (row.text(type).empty()) return {};
  if (row.text(type) == "POINT") return "point";
  const std::string kind = lower_case(row.text(type));
  if (kind == "point" || kind == "gaussian") return kind == "point" ? "point" : "gaussian";
  // A table's type may be the kind of galaxy.
  if (row.columns().is_from_heading() && !is_one_of(kind, "shapelet* disk ring poi* gau*")) return {};
  row.fail(type, fmt::format("component {} is of type {}, which is not modelled; expected POINT or GAUSSIAN",
                             excerpt(row.text(name)), excerpt(row.text(type))));
}

}  // namespace

Ellipse read_shape(const ComponentRow& row) {
  const ComponentColumns& columns = row.columns();
  const Dialect dialect = columns.dialect();
  const std::string_view kind = kind_of(row);
  // DP3 takes 1 for any of a Gaussian's three numbers that is left out.
  const double absent = dialect == Dialect::makesourcedb && kind == "gaussian" ? 1 : 0;
  const auto axis_rad = [&](Role whole, Role half) {
    return columns.has(half) ? 2 * size_rad(row, half) : size_rad(row, whole, absent * arcsecond);
  };
  const double major_rad = axis_rad(major, semi_major);
  const double minor_rad = axis_rad(minor, semi_minor);
  const double position_angle_rad = row.number(orientation, absent * degree);
  const bool north_at_source = row.value_or(orientation_is_absolute, parse_boolean, columns.north_at_source());
  if (major_rad == 0 && minor_rad == 0) return {};
  const bool has_both_axes = major_rad > 0 && minor_rad > 0;
  const Role axis = columns.has(major) ? major : semi_major;
  // OSKAR does not read the type.
  if (kind == "point" && !(row.is_for_oskar() && has_both_axes && !row.options().as_first_release)) {
    row.note("a size is ignored because the type is POINT");
    return {};
  }
  if (kind.empty() && dialect == Dialect::makesourcedb && !columns.is_from_heading()) {
    row.fail(axis, fmt::format("DP3 takes a row without a Type for a point, and OSKAR takes it for a Gaussian; give "
                               "it a Type or, {}",
                               choose_oskar));
  }
  if (kind.empty() && !has_both_axes) {
    // A catalogue gives 0 for an axis that is not resolved.
    const bool is_measured = columns.is_from_heading() && !(row.text(minor).empty() && row.text(semi_minor).empty());
    if (!is_measured) {
      row.ignore_as_oskar(axis, "a size whose other axis is 0");
      return {};
    }
  }
  if (dialect == Dialect::pybdsf && columns.has(major) && columns.first(major).unit.empty() &&
      !columns.facts().by_pybdsf && major_rad > degree) {
    row.fail(major, "is more than a degree, which is PyBDSF's unit; state the unit, as in 'DC_Maj (arcsec)'");
  }
  const Ellipse shape = make_ellipse(major_rad, minor_rad, position_angle_rad, north_at_source);
  return dialect == Dialect::aegean ? aegean_shape(row, shape) : shape;
}

}  // namespace fringekit::detail::sky
