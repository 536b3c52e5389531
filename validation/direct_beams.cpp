#include <utility>

#include "validation/direct_sum.hpp"

namespace fringekit::test {
namespace {

using oracle::Matrix;

Matrix times(Sample factor, Matrix matrix) {
  for (Sample& element : matrix) element *= factor;
  return matrix;
}

/// The components along the zenith angle and the azimuth.
std::array<Sample, 2> far_field(const SphericalWaves& waves, double theta, double phi) {
  const int degree = static_cast<int>(std::sqrt(static_cast<double>(waves.te.size())));
  const double sine = std::sin(theta), cosine = std::cos(theta);
  std::array<Sample, 2> field{};
  std::vector<double> of_next_order(degree + 1);
  for (int n = degree; n >= 0; --n) {
    const Sample turn = std::polar(1.0, n * phi);
    for (int l = std::max(n, 1); l <= degree; ++l) {
      const double value = std::sph_legendre(l, n, theta), above = std::exchange(of_next_order[l], value);
      const double at_pole = n == 1 ? -std::sqrt((2 * l + 1) * l * (l + 1) / (16 * pi)) : 0;
      const double over_sine = theta > 1e-6 ? value / sine : at_pole, scale = 1 / std::sqrt(l * (l + 1.0));
      const double slope = scale * (n * cosine * over_sine + std::sqrt((l - n) * (l + n + 1.0)) * above);
      for (int m = -n; m <= n; m += std::max(2 * n, 1)) {
        const Sample te = waves.te[l * (l + 1) + m - 1], tm = waves.tm[l * (l + 1) + m - 1];
        const Sample twist(0, scale * m * over_sine), phase = m < 0 ? std::conj(turn) : turn;
        field[0] += phase * (slope * tm - twist * te);
        field[1] += phase * (twist * tm + slope * te);
      }
    }
  }
  return field;
}

Matrix numerical_element(const NumericalElement& waves, const StationElement& element, const LocalDirection& source,
                         double wavelength_m) {
  const auto distance = [&](double hz) { return std::abs(hz - oracle::light_speed / wavelength_m); };
  const auto entry = std::ranges::min_element(waves.frequency_hz, {}, distance) - waves.frequency_hz.begin();
  const double phi = source.azimuth - element.feed_angle_rad[0];
  const auto x = far_field(waves.x[entry], source.zenith_angle, phi);
  const auto y = waves.y.empty() ? far_field(waves.x[entry], source.zenith_angle,
                                             source.azimuth - element.feed_angle_rad[1] + pi / 2)
                                 : far_field(waves.y[entry], source.zenith_angle, phi);
  // OSKAR's dipole, which these go with, has the opposite sign to that below.
  return {-x[0], -x[1], -y[0], -y[1]};
}

Matrix untapered_element(const ElementPattern& pattern, const NumericalElement* waves, const StationElement& element,
                         const LocalDirection& source, double wavelength_m) {
  if (pattern.kind == ElementKind::isotropic) return oracle::identity;
  if (waves != nullptr) {
    const Matrix rows = numerical_element(*waves, element, source, wavelength_m);
    return pattern.swap_xy ? Matrix{rows[2], rows[3], rows[0], rows[1]} : rows;
  }
  const double height = 2 * pi * pattern.ground_height_m / wavelength_m;
  const double ground = height > 0 ? 2 * std::sin(height * std::cos(source.zenith_angle)) : 1;
  const double h = pi * pattern.dipole_length / (pattern.length_in_metres ? wavelength_m : 1);
  Matrix rows;
  for (int feed = 0; feed < 2; ++feed) {
    const double a = source.azimuth - element.feed_angle_rad[feed] + feed * pi / 2;
    const double along = std::cos(a) * std::sin(source.zenith_angle);
    const double gain =
        ground *
        (pattern.kind == ElementKind::short_dipole ? 1 : (std::cos(h * along) - std::cos(h)) / (1 - along * along));
    const int row = pattern.swap_xy ? 1 - feed : feed;
    rows[2 * row] = std::cos(a) * std::cos(source.zenith_angle) * gain;
    rows[2 * row + 1] = -std::sin(a) * gain;
  }
  return rows;
}

/// Spherical waves are normalised at the zenith itself, and so 1e-5 from where OSKAR's conventions have it.
Matrix element_beam(const ElementPattern& pattern, const NumericalElement* waves, const StationElement& element,
                    const LocalDirection& source, double wavelength_m, bool scalar) {
  Matrix beam = untapered_element(pattern, waves, element, source, wavelength_m);
  if (scalar) beam = times(root_mean_square(beam), oracle::identity);
  double scale =
      pattern.normalise ? 1 / root_mean_square(untapered_element(pattern, waves, element, {}, wavelength_m)) : 1;
  if (pattern.taper == ElementTaper::cosine) scale *= std::pow(std::cos(source.zenith_angle), pattern.cosine_power);
  if (pattern.taper == ElementTaper::gaussian) {
    scale *= std::exp(-4 * std::numbers::ln2 * std::pow(source.zenith_angle / pattern.gaussian_fwhm_rad, 2));
  }
  return times(scale, beam);
}

Matrix layout_beam(const ApertureArray& station, const StationLayout& layout, const LocalDirection& source,
                   const LocalDirection& target, double wavelength_m, bool scalar, int feed) {
  const Vector3 towards = source.enu();
  const Vector3 steered = target.enu();
  Matrix sum{};
  Matrix part{};
  for (std::size_t row = 0; row < layout.elements.size(); ++row) {
    const StationElement& own = layout.elements[row];
    const StationElement& element = feed == 1 && !layout.y_elements.empty() ? layout.y_elements[row] : own;
    if (!layout.tiles.empty()) {
      part = layout_beam(station, layout.tiles[row % layout.tiles.size()], source, target, wavelength_m, scalar, feed);
    } else if (row == 0 || own.feed_angle_rad != layout.elements[row - 1].feed_angle_rad ||
               own.type != layout.elements[row - 1].type) {
      part = element_beam(station.element, layout.patterns.empty() ? nullptr : layout.patterns[own.type].get(), own,
                          source, wavelength_m, scalar);
    }
    const double path_m = dot(element.position_m, towards) + dot(element.position_error_m, towards) -
                          (station.steered ? dot(element.position_m, steered) : 0) - element.cable_error_m;
    const Sample term = element.weight * std::polar(1.0, 2 * pi * path_m / wavelength_m);
    for (int k = 0; k < 4; ++k) sum[k] += term * part[k];
  }
  return times(station.divide_by_elements ? 1 / static_cast<double>(layout.elements.size()) : 1, sum);
}

bool has_unlike_feeds(const StationLayout& layout) {
  return !layout.y_elements.empty() || std::ranges::any_of(layout.tiles, has_unlike_feeds);
}

/// The weight of each entry of a table that is linear between them and constant beyond.
std::vector<double> hat_weights(const std::vector<double>& nodes, double at) {
  std::vector<double> weights(nodes.size());
  weights.front() = at <= nodes.front() ? 1 : 0;
  if (at > nodes.back()) weights.back() = 1;
  for (std::size_t k = 1; k < nodes.size(); ++k) {
    if (at <= nodes[k - 1] || at > nodes[k]) continue;
    weights[k] = (at - nodes[k - 1]) / (nodes[k] - nodes[k - 1]);
    weights[k - 1] = 1 - weights[k];
  }
  return weights;
}

std::vector<double> steps(double first, double step, std::int64_t count) {
  std::vector<double> nodes(count);
  for (std::int64_t k = 0; k < count; ++k) nodes[k] = first + static_cast<double>(k) * step;
  return nodes;
}

double cosine_taper(const CosineTaperBeam& taper, int feed, const Vector3& lmn, double frequency_hz) {
  const std::vector<double> weights = hat_weights(taper.frequency_hz, frequency_hz);
  double squared = 0;
  for (int axis = 0; axis < 2; ++axis) {
    double squint = 0;
    double fwhm = 0;
    for (std::size_t k = 0; k < weights.size(); ++k) {
      squint += weights[k] * taper.lobes[k][feed].squint_rad[axis];
      fwhm += weights[k] * taper.lobes[k][feed].fwhm_rad[axis];
    }
    squared += std::pow(1.18896478 * (lmn[axis] - squint) / fwhm, 2);
  }
  return std::cos(pi * std::sqrt(squared)) / (1 - 4 * squared);
}

}  // namespace

Vector3 LocalDirection::enu() const {
  return {std::sin(zenith_angle) * std::cos(azimuth), std::sin(zenith_angle) * std::sin(azimuth),
          std::cos(zenith_angle)};
}

double root_mean_square(const Matrix& matrix) {
  return std::sqrt((std::norm(matrix[0]) + std::norm(matrix[1]) + std::norm(matrix[2]) + std::norm(matrix[3])) / 2);
}

Matrix station_beam(const ApertureArray& station, const LocalDirection& source, const LocalDirection& target,
                    double frequency_hz, bool scalar) {
  if (source.zenith_angle > pi / 2 || target.zenith_angle > pi / 2) return {};
  const auto towards = [&](const LocalDirection& direction) {
    const auto as_fed = [&](int feed) {
      return layout_beam(station, station.layout, direction, target, oracle::light_speed / frequency_hz, scalar, feed);
    };
    const Matrix x = as_fed(0), y = scalar || !has_unlike_feeds(station.layout) ? x : as_fed(1);
    return Matrix{x[0], x[1], y[2], y[3]};
  };
  return times(station.normalise_at_centre ? 1 / root_mean_square(towards(target)) : 1, towards(source));
}

Matrix field_beam(const FieldBeam& field, const LocalDirection& source, double frequency_hz) {
  if (source.zenith_angle > pi / 2) return {};
  const double azimuth = std::fmod(source.azimuth - field.first_azimuth_rad + 4 * pi, 2 * pi);
  const auto columns = hat_weights(steps(0, field.azimuth_step_rad, field.azimuths + 1), azimuth);
  const auto rows = hat_weights(steps(field.first_zenith_angle_rad, field.zenith_angle_step_rad, field.zenith_angles),
                                source.zenith_angle);
  const auto planes = hat_weights(field.frequency_hz, frequency_hz);
  Matrix sum{};
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t column = 0; column < columns.size() && rows[row] > 0; ++column) {
        const std::size_t first = ((plane * rows.size() + row) * field.azimuths + column % field.azimuths) * 4;
        for (int k = 0; k < 4; ++k) sum[k] += planes[plane] * rows[row] * columns[column] * field.values[first + k];
      }
    }
  }
  return sum;
}

Matrix dish_beam(const Beam& beam, const Vector3& lmn, double frequency_hz) {
  if (const auto* gaussian = std::get_if<GaussianBeam>(&beam))
    return oracle::gaussian_beam(*gaussian, lmn, frequency_hz);
  if (const auto* oskar = std::get_if<OskarGaussianBeam>(&beam)) {
    const double reference_hz = oskar->reference_frequency_hz > 0 ? oskar->reference_frequency_hz : frequency_hz;
    const double width = std::sin(oskar->voltage_fwhm_rad * reference_hz / frequency_hz);
    return times(std::exp(-4 * std::numbers::ln2 * (1 - lmn[2] * lmn[2]) / (width * width)), oracle::identity);
  }
  if (const auto* airy = std::get_if<AiryBeam>(&beam)) {
    const auto disc = [&](double diameter_m) {
      const double x = pi * diameter_m * frequency_hz / oracle::light_speed * std::hypot(lmn[0], lmn[1]);
      return diameter_m * diameter_m * (x > 0 ? 2 * std::cyl_bessel_j(1, x) / x : 1);
    };
    const double area = std::pow(airy->diameter_m, 2) - std::pow(airy->blockage_diameter_m, 2);
    return times(lmn[2] < 0 ? 0 : (disc(airy->diameter_m) - disc(airy->blockage_diameter_m)) / area, oracle::identity);
  }
  if (const auto* taper = std::get_if<CosineTaperBeam>(&beam)) {
    if (lmn[2] < 0) return {};
    return {cosine_taper(*taper, 0, lmn, frequency_hz), 0.0, 0.0, cosine_taper(*taper, 1, lmn, frequency_hz)};
  }
  return oracle::identity;
}

}  // namespace fringekit::test
