#include "fringekit/astro/axes.hpp"
#include "fringekit/core/constants.hpp"
#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/scene.hpp"

namespace fringekit::detail {
namespace {

constexpr int deepest_tiles = 8;
constexpr double most_elements = 1e7;
constexpr double widest_station_m = 1e5;
constexpr double largest_pointing_error_rad = 0.2;

/// Returns the number of elements, counting those of every tile.
double check_layout(const StationLayout& layout, int depth) {
  const auto rows = layout.elements.size();
  require(rows > 0, "a station or tile has no elements");
  require(depth <= deepest_tiles, "a station's tiles are nested more than ", deepest_tiles, " deep");
  require(layout.tiles.size() <= 1 || layout.tiles.size() == rows, "a station has ", layout.tiles.size(),
          " tile layouts for its ", rows, " rows; expected one, or one for each");
  for (const StationElement& element : layout.elements) {
    const double reach_m = std::sqrt(dot(element.position_m, element.position_m)) +
                           std::sqrt(dot(element.position_error_m, element.position_error_m)) +
                           std::abs(element.cable_error_m);
    if (reach_m <= widest_station_m && std::norm(element.weight) <= 1e24 && all_finite(element.feed_angle_rad))
      continue;
    throw InputError(message("a station's element needs a position, errors and a cable within ", widest_station_m,
                             " m of its centre, a weight of at most 1e12, and finite feed angles"));
  }
  double below = layout.tiles.empty() ? 1 : 0;
  for (const StationLayout& tile : layout.tiles) below += check_layout(tile, depth + 1);
  return layout.tiles.size() > 1 ? below : below * static_cast<double>(rows);
}

class BeamCheck {
 public:
  BeamCheck(const Simulation& simulation, FloatWidth precision)
      : observation_(simulation.observation), band_(observation_), precision_(precision) {}

  void operator()(const NoBeam& /*beam*/) const {}
  void operator()(const IsotropicBeam& /*beam*/) const {}

  void operator()(const GaussianBeam& beam) const {
    require(beam.fwhm_rad > 0 && is_positive(beam.fwhm_rad * beam.reference_frequency_hz),
            "the Gaussian beam needs a finite FWHM and reference frequency above 0");
  }

  void operator()(const OskarGaussianBeam& beam) const {
    const double scale = beam.reference_frequency_hz > 0 ? beam.reference_frequency_hz / band_.highest_hz : 1;
    require(is_zero_or_more(beam.reference_frequency_hz) && is_positive(beam.voltage_fwhm_rad * scale - 1e-100),
            "the Gaussian beam needs a finite FWHM above 0, and a reference frequency of 0 or more");
  }

  void operator()(const AiryBeam& beam) const {
    require(beam.diameter_m > 0 && beam.diameter_m <= widest_station_m, "the Airy beam's diameter is ", beam.diameter_m,
            " m; expected above 0 and at most ", widest_station_m);
    require(beam.blockage_diameter_m >= 0 && beam.blockage_diameter_m < beam.diameter_m, "the Airy beam's blockage is ",
            beam.blockage_diameter_m, " m across; expected 0 or more, and less than the dish");
  }

  void operator()(const CosineTaperBeam& beam) const {
    require(!beam.frequency_hz.empty() && are_increasing_frequencies(beam.frequency_hz) &&
                beam.lobes.size() == beam.frequency_hz.size(),
            "the cosine taper needs frequencies above 0 and increasing, and lobes for each");
    for (const auto& feeds : beam.lobes) {
      for (const CosineTaperBeam::Lobe& lobe : feeds) {
        require(std::hypot(lobe.squint_rad[0], lobe.squint_rad[1]) <= 1 && is_positive(lobe.fwhm_rad[0] - 1e-12) &&
                    is_positive(lobe.fwhm_rad[1] - 1e-12),
                "the cosine taper needs squints of at most 1 rad, and finite widths above 0");
      }
    }
    warn_of_band("the cosine taper's table", beam.frequency_hz);
  }

  void operator()(const TabulatedBeam& cube) const {
    const auto& planes = cube.frequency_hz;
    require(cube.correlations == 1 || cube.correlations == 2 || cube.correlations == 4, "the beam cube has ",
            cube.correlations, " correlations; expected 1, 2 or 4");
    require(cube.l_samples >= 2 && cube.m_samples >= 2 && planes.size() >= 2, "the beam cube is ", cube.l_samples,
            " x ", cube.m_samples, " x ", planes.size(), "; expected 2 samples or more in l, m and frequency");
    for (const auto& extent : {cube.l_extent, cube.m_extent}) {
      require(is_positive(std::abs(extent[1] - extent[0])), "the beam cube's extents need finite, distinct ends");
    }
    check_table("the beam cube", planes, cube.values,
                static_cast<double>(cube.l_samples) * static_cast<double>(cube.m_samples) * cube.correlations);

    // Degrees for direction cosines, or MHz for Hz, pass every check and give plausible visibilities.
    if (band_.highest_hz < planes.front() || band_.lowest_hz > planes.back()) {
      warn(message("the beam cube's planes (", planes.front(), " to ", planes.back(), " Hz) lie outside ", band_.text(),
                   ", so the nearest is scaled; check that both are in Hz"));
    }
    const double reach = std::max({std::abs(cube.l_extent[0]), std::abs(cube.l_extent[1]), std::abs(cube.m_extent[0]),
                                   std::abs(cube.m_extent[1])});
    if (reach > 1) {
      warn(message("the beam cube's extents reach ", reach, "; they are read as direction cosines, not degrees"));
    }
  }

  void operator()(const FieldBeam& field) const {
    require(field.azimuths >= 2 && field.zenith_angles >= 2 && !field.frequency_hz.empty(), "the E-field beam has ",
            field.azimuths, " azimuths, ", field.zenith_angles, " zenith angles and ", field.frequency_hz.size(),
            " planes; expected at least 2, 2 and 1");
    require(is_positive(field.azimuth_step_rad) && is_positive(field.zenith_angle_step_rad) &&
                all_finite(std::array{field.first_azimuth_rad, field.first_zenith_angle_rad, field.feed_angle_rad}),
            "the E-field beam needs finite angles, and steps above 0");
    const double covered_rad = static_cast<double>(field.azimuths + 1) * field.azimuth_step_rad;
    require(covered_rad >= 2 * pi * (1 - 1e-9), "the E-field beam's azimuths cover ",
            (covered_rad - field.azimuth_step_rad) * 180 / pi, " degrees; expected a whole turn");
    check_table("the E-field beam", field.frequency_hz, field.values,
                static_cast<double>(field.azimuths) * static_cast<double>(field.zenith_angles) * 4);
    warn_of_band("the E-field beam", field.frequency_hz);
    const double last_rad =
        field.first_zenith_angle_rad + static_cast<double>(field.zenith_angles - 1) * field.zenith_angle_step_rad;
    if (last_rad + field.zenith_angle_step_rad < pi / 2) {
      warn(message("the E-field beam ends ", last_rad * 180 / pi,
                   " degrees from the zenith; lower sources take the value there"));
    }
  }

  void operator()(const ApertureArray& station) const {
    const double elements = check_layout(station.layout, 0);
    require(elements <= most_elements, "a station has ", elements, " elements; expected at most ", most_elements);
    const ElementPattern& element = station.element;
    if (element.kind == ElementKind::dipole) {
      require(element.dipole_length > 0 && element.dipole_length <= widest_station_m, "the dipole's length is ",
              element.dipole_length, "; expected above 0 and at most ", widest_station_m);
      require(observation_.polarisation != Polarisation::circular,
              "a station's dipoles are linear feeds; expected linear or scalar polarisation");
    }
    require(element.taper != ElementTaper::cosine || is_zero_or_more(element.cosine_power),
            "the element's cosine taper has the power ", element.cosine_power, "; expected 0 or more");
    require(element.taper != ElementTaper::gaussian || is_positive(element.gaussian_fwhm_rad - 1e-100),
            "the element's Gaussian taper needs a finite FWHM above 0");
  }

 private:
  void check_table(const char* name, const std::vector<double>& planes, const std::vector<std::complex<double>>& values,
                   double per_plane) const {
    const double expected = per_plane * static_cast<double>(planes.size());
    require(static_cast<double>(values.size()) == expected, name, " has ", values.size(), " values; its axes call for ",
            expected);
    require(are_increasing_frequencies(planes), name, "'s frequencies must be above 0 and increasing");
    require(are_voltages(values, precision_), name,
            " holds a value that is not finite, or whose power this precision cannot hold");
  }

  void warn_of_band(const char* name, const std::vector<double>& table_hz) const {
    if (band_.lowest_hz >= table_hz.front() * (1 - 1e-9) && band_.highest_hz <= table_hz.back() * (1 + 1e-9)) return;
    warn(message(band_.text(), " reaches beyond ", name, " (", table_hz.front(), " to ", table_hz.back(),
                 " Hz); the beam at its nearer end serves there"));
  }

  const Observation& observation_;
  Band band_;
  FloatWidth precision_;
};

void check_pointing(const Simulation& simulation, const PointingErrors& errors) {
  const auto& antennas = simulation.telescope.antennas;
  for (const Antenna& antenna : antennas) {
    const Beam& beam = beam_of(simulation, antenna);
    require(
        !is_on_ground(beam) && !std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<IsotropicBeam>(beam),
        "pointing errors need a dish's beam, which antenna '", antenna.name, "' does not have");
  }
  require(errors.offset_rad.empty() || errors.offset_rad.size() == antennas.size(), "there are pointing offsets for ",
          errors.offset_rad.size(), " antennas; the telescope has ", antennas.size());
  const auto require_small = [](double error_rad) {
    require(error_rad >= 0 && error_rad <= largest_pointing_error_rad, "a pointing error is ", error_rad,
            " rad; expected 0 to ", largest_pointing_error_rad);
  };
  require_small(errors.constant_rms_rad);
  require_small(errors.jitter_rms_rad);
  for (const auto& offset : errors.offset_rad) require_small(std::hypot(offset[0], offset[1]));
}

}  // namespace

void check_beams(const Simulation& simulation, FloatWidth precision) {
  const bool oskar = simulation.observation.conventions == Conventions::oskar;
  require(!oskar || simulation.observation.polarisation != Polarisation::circular,
          "OSKAR's conventions have no circular feeds; expected linear or scalar polarisation");
  for (const Antenna& antenna : simulation.telescope.antennas) {
    const int index = beam_index(simulation, antenna);
    require(index >= 0 && index < beam_count(simulation), "antenna '", antenna.name, "' is of type ", index,
            "; there are beams for types 0 to ", beam_count(simulation) - 1);
    const Beam& beam = beam_at(simulation, index);
    const bool turns = !oskar && !std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<FieldBeam>(beam) &&
                       !has_dipoles(beam);
    require(turns ? std::isfinite(antenna.feed_angle_rad) : antenna.feed_angle_rad == 0, "antenna '", antenna.name,
            "' has a feed angle of ", antenna.feed_angle_rad,
            " rad; expected a finite one, and 0 unless it has a dish's beam under the standard conventions");
  }
  for (const Beam& beam : simulation.beams) std::visit(BeamCheck(simulation, precision), beam);
  if (simulation.pointing_errors) check_pointing(simulation, *simulation.pointing_errors);
}

}  // namespace fringekit::detail
