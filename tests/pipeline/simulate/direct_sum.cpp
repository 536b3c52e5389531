#include "pipeline/simulate/fixtures.hpp"
#include "predict/oracle.hpp"

namespace fringekit::test {
namespace {

Vector3 cosines_of(const Direction& source, const Direction& centre) {
  return project(tangent_axes(centre.ra_rad, centre.dec_rad), unit_vector(source));
}

std::array<double, 4> stokes_at(const Source& source, double frequency_hz) {
  const bool ordinary = source.spectrum == SpectrumKind::ordinary;
  const double x = frequency_hz / source.reference_frequency_hz;
  double sum = 0;
  for (std::size_t k = 0; k < source.spectral_terms.size(); ++k) {
    sum += source.spectral_terms[k] * std::pow(ordinary ? x - 1 : std::log10(x), k + 1);
  }
  std::array<double, 4> stokes = source.stokes_jy;
  for (double& flux : stokes) flux *= ordinary ? 1 + sum / source.stokes_jy[0] : std::pow(10, sum);
  return stokes;
}

/// One integration of an array of alt-azimuth or equatorial antennas.
class Integration {
 public:
  Integration(const Simulation& simulation, std::int64_t time)
      : simulation_(simulation),
        observation_(simulation.observation),
        frame_(add_seconds(observation_.start, (static_cast<double>(time) + 0.5) * observation_.integration_s),
               observation_.earth, simulation.telescope.centre_itrf_m),
        axes_(frame_.uvw_axes(observation_.phase_centre)) {
    const double frame_angle = frame_.apparent_centre(observation_.phase_centre).frame_angle_rad;
    for (const Antenna& antenna : simulation.telescope.antennas) {
      const double parallactic = frame_.parallactic_angle_rad(observation_.phase_centre, antenna.itrf_m);
      angle_.push_back((antenna.mount == Mount::alt_azimuth ? parallactic : 0) - frame_angle);
    }
    for (const Source& source : simulation.sky.sources) {
      if (frame_.horizontal(source.direction).altitude_rad > 0) risen_.push_back(&source);
    }
  }

  oracle::Matrix visibility(std::size_t p, std::size_t q, double frequency_hz) const {
    const auto& antennas = simulation_.telescope.antennas;
    Vector3 baseline;
    for (int k = 0; k < 3; ++k) baseline[k] = antennas[p].itrf_m[k] - antennas[q].itrf_m[k];
    const Vector3 uvw = project(axes_, baseline);
    const Vector3 uvw_per_radian = project(axes_, {-baseline[1], baseline[0], 0});

    oracle::Matrix sum{};
    for (const Source* source : risen_) {
      const Vector3 lmn = cosines_of(source->direction, observation_.phase_centre);
      const Ellipse& shape = source->shape;
      double gain = oracle::envelope(uvw, {shape.major_rad, shape.minor_rad, shape.position_angle_rad}, frequency_hz);
      if (observation_.smearing) {
        gain *= oracle::smearing(oracle::turns(uvw, lmn, observation_.channel_width_hz)) *
                oracle::smearing(oracle::turns(uvw_per_radian, lmn, frequency_hz) * 7.292115e-5 *
                                 observation_.integration_s);
      }
      const Sample factor = gain * std::polar(1.0, 2 * pi * oracle::turns(uvw, lmn, frequency_hz));
      const oracle::Matrix term =
          oracle::sandwich(jones(p, lmn, frequency_hz), oracle::brightness(false, stokes_at(*source, frequency_hz)),
                           jones(q, lmn, frequency_hz));
      for (int k = 0; k < 4; ++k) sum[k] += factor * term[k];
    }
    return sum;
  }

 private:
  oracle::Matrix jones(std::size_t antenna, const Vector3& lmn, double frequency_hz) const {
    const oracle::Matrix feeds = oracle::rotation(false, angle_[antenna]);
    if (const auto* beam = std::get_if<GaussianBeam>(simulation_.beams.data())) {
      return oracle::product(oracle::gaussian_beam(*beam, lmn, frequency_hz), feeds);
    }
    if (const auto* cube = std::get_if<TabulatedBeam>(simulation_.beams.data())) {
      return oracle::product(oracle::cube_beam(*cube, lmn, {angle_[antenna]}, frequency_hz), feeds);
    }
    return oracle::identity;
  }

  const Simulation& simulation_;
  const Observation& observation_;
  ObserverFrame frame_;
  Axes axes_;
  std::vector<double> angle_;
  std::vector<const Source*> risen_;
};

}  // namespace

std::vector<Sample> direct_sum(const Simulation& simulation) {
  const Observation& observation = simulation.observation;
  const std::size_t antennas = simulation.telescope.antennas.size();
  std::vector<Sample> vis;
  for (std::int64_t time = 0; time < observation.times; ++time) {
    const Integration integration(simulation, time);
    for (std::size_t p = 0; p < antennas; ++p) {
      for (std::size_t q = observation.autocorrelations ? p : p + 1; q < antennas; ++q) {
        for (const double frequency_hz : channel_frequencies_hz(observation)) {
          const oracle::Matrix value = integration.visibility(p, q, frequency_hz);
          vis.insert(vis.end(), value.begin(), value.end());
        }
      }
    }
  }
  return vis;
}

}  // namespace fringekit::test
