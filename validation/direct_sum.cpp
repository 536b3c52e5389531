#include "validation/direct_sum.hpp"

namespace fringekit::test {
namespace {

using oracle::Matrix;

constexpr double radians = pi / 180;

double oskar_greenwich_rad(const JulianDate& time) {
  const double d = time.day - 2451545 + time.fraction;
  const double t = d / 36525;
  const double mean_s = 24110.54841 + 8640184.812866 * t + 0.093104 * t * t - 6.2e-6 * t * t * t;
  const double hours = -0.000319 * std::sin((125.04 - 0.052954 * d) * radians) -
                       0.000024 * std::sin(2 * (280.47 + 0.98565 * d) * radians);
  return 2 * pi * (time.fraction + std::fmod(mean_s / 86400, 1)) +
         hours * std::cos((23.4393 - 4e-7 * d) * radians) * pi / 12;
}

Vector3 true_position(const Antenna& antenna) {
  const auto& [x, y, z] = antenna.position_error_m;
  return {antenna.itrf_m[0] + x, antenna.itrf_m[1] + y, antenna.itrf_m[2] + z};
}

LocalDirection seen_from(const Geodetic& place, double hour_angle, double dec) {
  const double latitude = place.latitude_rad;
  const double east = -std::cos(dec) * std::sin(hour_angle);
  const double north = std::cos(latitude) * std::sin(dec) - std::sin(latitude) * std::cos(dec) * std::cos(hour_angle);
  const double up = std::sin(latitude) * std::sin(dec) + std::cos(latitude) * std::cos(dec) * std::cos(hour_angle);
  return {std::atan2(std::hypot(east, north), up), std::atan2(north, east),
          std::atan2(std::cos(latitude) * std::sin(hour_angle),
                     std::sin(latitude) * std::cos(dec) - std::cos(latitude) * std::sin(dec) * std::cos(hour_angle))};
}

/// The bearing of the ground's north, carried there from the zenith.
double carried_north(const LocalDirection& direction) { return direction.parallactic + direction.azimuth + pi / 2; }

/// `vector` about an axis that is tipped by `offset` along the first two of its own.
Vector3 from_tipped_axis(const Vector3& vector, const std::array<double, 2>& offset) {
  const Sample bearing = std::polar(1.0, std::atan2(offset[1], offset[0]));
  const Sample across = Sample(vector[0], vector[1]) / bearing;
  const Sample tipped = Sample(across.real(), vector[2]) * std::polar(1.0, std::hypot(offset[0], offset[1]));
  const Sample back = Sample(tipped.real(), across.imag()) * bearing;
  return {back.real(), back.imag(), tipped.imag()};
}

}  // namespace

Integration::Integration(const Simulation& simulation, std::int64_t time)
    : simulation_(simulation),
      observation_(simulation.observation),
      time_(time),
      site_(to_geodetic(simulation.telescope.centre_itrf_m)) {
  const JulianDate middle =
      add_seconds(observation_.start, (static_cast<double>(time) + 0.5) * observation_.integration_s);
  const Direction& centre = observation_.phase_centre;
  if (observation_.conventions == Conventions::standard) {
    frame_.emplace(middle, observation_.earth, simulation.telescope.centre_itrf_m);
    greenwich_rad_ = frame_->lst_rad() - site_.longitude_rad;
    axes_ = frame_->uvw_axes(centre);
  } else {
    greenwich_rad_ = oskar_greenwich_rad(middle);
    axes_ = detail::tangent_axes(centre.ra_rad - greenwich_rad_, centre.dec_rad);
  }
  if (observation_.drift) axes_ = detail::tangent_axes(site_.longitude_rad, site_.latitude_rad);

  const auto& antennas = simulation.telescope.antennas;
  for (const Antenna& antenna : antennas) {
    places_.push_back(to_geodetic(true_position(simulation.shared_horizon ? antennas[0] : antenna)));
  }
  for (const Source& source : simulation.sky.sources) {
    const auto sees = [&](const Geodetic& place) { return local(source.direction, place).zenith_angle < pi / 2; };
    if (!observation_.horizon_clip || (frame_ ? sees(site_) : std::any_of(places_.begin(), places_.end(), sees))) {
      risen_.push_back(&source);
    }
  }
}

LocalDirection Integration::local(const Direction& direction, const Geodetic& place) const {
  const ApparentCentre apparent = frame_ ? frame_->apparent_centre(direction) : ApparentCentre{0, direction, 0};
  LocalDirection seen =
      seen_from(place, greenwich_rad_ + place.longitude_rad - apparent.direction.ra_rad, apparent.direction.dec_rad);
  seen.parallactic -= apparent.frame_angle_rad;
  return seen;
}

LocalDirection Integration::target(const Geodetic& place) const {
  return observation_.drift ? seen_from(place, place.longitude_rad - site_.longitude_rad, site_.latitude_rad)
                            : local(observation_.phase_centre, place);
}

Vector3 Integration::cosines(const Direction& direction) const {
  if (observation_.drift) return local(direction, site_).enu();
  const Direction& centre = observation_.phase_centre;
  return project(detail::tangent_axes(centre.ra_rad, centre.dec_rad), unit_vector(direction));
}

Matrix Integration::beam(std::size_t antenna, const Direction& direction, double frequency_hz) const {
  if (simulation_.beams.empty()) return oracle::identity;
  const Beam& beam = simulation_.beams[simulation_.beams.size() > 1 ? simulation_.telescope.antennas[antenna].type : 0];
  if (std::holds_alternative<NoBeam>(beam)) return oracle::identity;
  const auto* const field = std::get_if<FieldBeam>(&beam);
  const auto* const station = std::get_if<ApertureArray>(&beam);
  const Geodetic& place = field != nullptr ? site_ : places_[antenna];
  const LocalDirection source = local(direction, place);
  if (!frame_ && target(place).zenith_angle > pi / 2) return {};
  if (std::holds_alternative<OskarGaussianBeam>(beam) && source.zenith_angle > pi / 2) return {};

  const bool scalar = observation_.polarisation == Polarisation::scalar;
  Matrix pattern = field != nullptr     ? field_beam(*field, source, frequency_hz)
                   : station != nullptr ? station_beam(*station, source, target(place), frequency_hz, scalar)
                                        : mounted_beam(antenna, direction, frequency_hz);
  // A swapped x dipole points south for OSKAR, and otherwise north.
  if (frame_ && !scalar && station != nullptr && station->element.swap_xy)
    pattern = {-pattern[0], -pattern[1], pattern[2], pattern[3]};
  if (scalar) {
    const bool plain = pattern[0] == pattern[3] && pattern[1] == 0.0;
    const Sample value = plain ? pattern[0] : root_mean_square(pattern);
    return {value, 0.0, 0.0, value};
  }

  // From south and east to the components along the zenith angle and the azimuth.
  const Matrix turn = oracle::rotation(false, -source.parallactic);
  if (!frame_) return oracle::product(pattern, turn);
  if (field != nullptr || (station != nullptr && station->element.kind != ElementKind::isotropic)) {
    return oracle::product(oracle::product(pattern, turn), {-1.0, 0.0, 0.0, 1.0});
  }
  const double angle = (observation_.drift ? carried_north(local(direction, site_)) : mount_angle(antenna)) +
                       simulation_.telescope.antennas[antenna].feed_angle_rad;
  return oracle::product(pattern, oracle::rotation(observation_.polarisation == Polarisation::circular, angle));
}

double Integration::mount_angle(std::size_t antenna) const {
  if (observation_.drift) return 0;
  const Mount mount = simulation_.telescope.antennas[antenna].mount;
  const Direction& centre = observation_.phase_centre;
  if (mount == Mount::equatorial) return frame_ ? -frame_->apparent_centre(centre).frame_angle_rad : 0;
  return mount == Mount::fixed ? carried_north(target(places_[antenna])) : target(places_[antenna]).parallactic;
}

Matrix Integration::mounted_beam(std::size_t antenna, const Direction& direction, double frequency_hz) const {
  const Beam& beam = simulation_.beams[simulation_.beams.size() > 1 ? simulation_.telescope.antennas[antenna].type : 0];
  const Vector3 lmn = cosines(direction);
  const Sample turned = Sample(lmn[0], lmn[1]) * std::polar(1.0, mount_angle(antenna));
  const auto offset =
      simulation_.pointing_errors ? simulation_.pointing_errors->offset_rad[antenna] : std::array{0., 0.};
  const auto* const cube = std::get_if<TabulatedBeam>(&beam);
  if (cube == nullptr)
    return dish_beam(beam, from_tipped_axis({turned.real(), turned.imag(), lmn[2]}, offset), frequency_hz);
  const Vector3 centre = from_tipped_axis({0, 0, 1}, offset);
  return oracle::cube_beam(*cube, {turned.real() + centre[0], turned.imag() + centre[1], lmn[2]}, {}, frequency_hz);
}

Matrix Integration::gains(std::size_t antenna, double frequency_hz) const {
  if (!simulation_.gain_table) return oracle::identity;
  const GainTable& table = *simulation_.gain_table;
  std::size_t entry = 0;
  for (std::size_t k = 0; k < table.frequency_hz.size(); ++k) {
    if (std::abs(table.frequency_hz[k] - frequency_hz) < std::abs(table.frequency_hz[entry] - frequency_hz)) entry = k;
  }
  const std::size_t first = time_ % table.times * (table.values.size() / table.times) +
                            (entry * simulation_.telescope.antennas.size() + antenna) * table.feeds;
  return {table.values[first], 0.0, 0.0, table.values[first + table.feeds - 1]};
}

Matrix Integration::visibility(std::size_t first, std::size_t second, std::int64_t channel) const {
  const double hz = channel_frequencies_hz(observation_)[channel];
  const Antenna& one = simulation_.telescope.antennas[first];
  const Antenna& other = simulation_.telescope.antennas[second];
  Vector3 baseline;
  for (int k = 0; k < 3; ++k) {
    baseline[k] = one.itrf_m[k] - other.itrf_m[k] + one.position_error_m[k] - other.position_error_m[k];
  }
  const Vector3 uvw = project(axes_, baseline);
  const Vector3 uvw_per_radian = project(axes_, {-baseline[1], baseline[0], 0});
  const double length = std::hypot(uvw[0], uvw[1]) * (observation_.filter.in_metres ? 1 : hz / oracle::light_speed);
  if (first != second && (length < observation_.filter.shortest || length > observation_.filter.longest)) return {};
  const double width_hz = observation_.smearing_width_hz.value_or(observation_.channel_width_hz);
  const double turn_rad =
      (frame_ ? 7.292115e-5 : 7.272205217e-5) * observation_.smearing_time_s.value_or(observation_.integration_s);

  std::optional<FlatScreen> screen;
  if (simulation_.ionosphere) screen.emplace(simulation_, time_, axes_);
  const auto jones_of = [&](std::size_t antenna) {
    return [&, antenna, delay = screen ? screen->seen_by(antenna, hz) : nullptr](const Direction& direction) {
      const Matrix own = beam(antenna, direction, hz);
      return delay ? oracle::product(own, delay(cosines(direction))) : own;
    };
  };
  const auto first_jones = jones_of(first), second_jones = jones_of(second);

  Matrix sum{};
  for (const Source* source : risen_) {
    Vector3 lmn = cosines(source->direction);
    if (observation_.drift) lmn[2] += 1;
    double gain = envelope(*source, uvw, hz);
    if (observation_.smearing) {
      gain *= oracle::smearing(oracle::turns(uvw, lmn, width_hz)) *
              oracle::smearing(oracle::turns(uvw_per_radian, lmn, hz) * turn_rad);
    }
    StokesFlux flux = flux_at(*source, hz);
    if (observation_.polarisation == Polarisation::scalar) flux = {flux[0], 0, 0, 0};
    const Matrix term = oracle::sandwich(first_jones(source->direction),
                                         oracle::brightness(observation_.polarisation == Polarisation::circular, flux),
                                         second_jones(source->direction));
    const Sample factor = gain * std::polar(1.0, 2 * pi * oracle::turns(uvw, lmn, hz));
    for (int k = 0; k < 4; ++k) sum[k] += factor * term[k];
  }
  return oracle::sandwich(gains(first, hz), sum, gains(second, hz));
}

double Integration::envelope(const Source& source, Vector3 uvw_m, double frequency_hz) const {
  const Ellipse& shape = source.shape;
  if (shape.major_rad == 0) return 1;
  // Where the ellipse lies at the source, it sees the part of (u, v, 0) that is across its own line of sight.
  if (observation_.drift) {
    const LocalDirection seen = local(source.direction, site_);
    const Sample polar = Sample(uvw_m[0], uvw_m[1]) * std::polar(1.0, -seen.azimuth);
    const Sample south_east =
        Sample(polar.real() * std::cos(seen.zenith_angle), polar.imag()) * std::polar(1.0, -seen.parallactic);
    uvw_m = {south_east.imag(), -south_east.real(), 0};
  } else if (shape.north_at_source) {
    const Direction& centre = observation_.phase_centre;
    uvw_m = project(
        detail::tangent_axes(source.direction.ra_rad, source.direction.dec_rad),
        project(detail::transposed(detail::tangent_axes(centre.ra_rad, centre.dec_rad)), {uvw_m[0], uvw_m[1], 0}));
  }
  return oracle::envelope(uvw_m, {shape.major_rad, shape.minor_rad, shape.position_angle_rad}, frequency_hz);
}

std::vector<Sample> direct_sum(const Simulation& simulation) {
  const Observation& observation = simulation.observation;
  const std::size_t antennas = simulation.telescope.antennas.size();
  const int correlations = observation.polarisation == Polarisation::scalar ? 1 : 4;
  std::vector<Sample> vis;
  for (std::int64_t time = 0; time < observation.times; ++time) {
    const Integration integration(simulation, time);
    for (std::size_t p = 0; p < antennas; ++p) {
      for (std::size_t q = p; q < antennas; ++q) {
        if (!(p == q ? observation.autocorrelations : observation.cross_correlations)) continue;
        for (std::int64_t channel = 0; channel < observation.channels; ++channel) {
          const Matrix value = observation.higher_antenna_first ? integration.visibility(q, p, channel)
                                                                : integration.visibility(p, q, channel);
          vis.insert(vis.end(), value.begin(), value.begin() + correlations);
        }
      }
    }
  }
  return vis;
}

}  // namespace fringekit::test
