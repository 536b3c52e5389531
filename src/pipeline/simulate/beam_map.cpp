#include <cmath>

#include "core/message.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/beam_reach.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/corruptions.hpp"
#include "operators/scene/terms.hpp"
#include "pipeline/execution.hpp"

namespace fringekit {
namespace detail {
namespace {

constexpr Index largest_map = 4096;

/// Pixels become the sources of a sky, this many at a time.
constexpr Index pixels_at_once = Index{1} << 18;

/// The ICRS direction that is seen at the zenith.
Direction zenith_of(const Moment& moment) {
  Vector3 up = moment.uvw_in_catalogue.z;
  if (moment.frame) {
    const Vector3 seen = moment.frame->apparent_enu(up);
    up = project(transposed(moment.uvw_in_catalogue), {-seen[0], -seen[1], seen[2]});
  }
  return direction_along(up);
}

/// Sets `jones[pixels[k]]` to the beam towards the k-th source of `sky`, if that has risen.
void evaluate(const Simulation& simulation, const Sky& sky, const std::vector<Index>& pixels,
              const BeamMapSettings& settings, std::vector<std::complex<double>>& jones) {
  const Scene scene(simulation, sky);
  BlockPlan plan{choose_method(scene, FloatWidth::double_precision), 1, 1};
  plan.method.feeds_after_sum = false;
  plan.method.first_beam_antenna = settings.antenna;
  plan.method.beam_antennas = 1;
  plan.method.chunk = scene.sources();
  Moment moment = scene.moment(settings.time);
  if (moment.risen.empty()) return;
  moment.pointing_offset_rad = pointing_offsets_rad(simulation, settings.time);

  const RunExec exec = execution_space({});
  AntennaBeams<double> beams(exec, scene, plan.method);
  PlacedSky<double> placed(exec, scene, plan.method);
  beams.reserve(plan);
  placed.reserve(plan);
  const IndexRun channel{settings.channel, 1};
  beams.load({&moment, 1}, channel);
  placed.load_times({&moment, 1});

  const auto terms = allocate<Complex<double>*>(exec, "fringekit::map_beam::jones", 4 * moment.risen.size());
  const SkyChunk<double> chunk = placed.place(moment, {0, std::ssize(moment.risen)});
  beams.start_window(moment, channel);
  const BeamEvaluator<double> evaluator = beams.start_chunk(moment, chunk);
  beams.start_channel(moment, chunk, settings.channel);
  queue_jones_terms<double>(exec, {evaluator, chunk, nullptr, settings.channel, 4, terms.data(), nullptr});
  const auto on_host = Kokkos::create_mirror_view(terms);
  Kokkos::deep_copy(exec, on_host, terms);
  exec.fence();
  for (std::size_t k = 0; k < on_host.size(); ++k) {
    jones[4 * pixels[moment.risen[k / 4]] + k % 4] = {on_host(k).real(), on_host(k).imag()};
  }
}

void check_settings(const Simulation& simulation, const BeamMapSettings& settings) {
  const auto require_index = [](const char* name, Index index, Index count) {
    require(index >= 0 && index < count, "the beam's ", name, " is ", index, "; expected 0 to ", count - 1);
  };
  require_index("antenna", settings.antenna, std::ssize(simulation.telescope.antennas));
  require_index("time", settings.time, simulation.observation.times);
  require_index("channel", settings.channel, simulation.observation.channels);
  require(settings.size >= 1 && settings.size <= largest_map, "the beam's size is ", settings.size,
          " pixels; expected 1 to ", largest_map);
  require(settings.pixel_rad >= 0 && settings.pixel_rad <= 1, "the beam's pixels are ", settings.pixel_rad,
          " rad wide; expected 0 to 1");
}

}  // namespace
}  // namespace detail

BeamMap map_beam(const Simulation& simulation, const BeamMapSettings& settings) {
  detail::check_instrument(simulation, FloatWidth::double_precision);
  detail::check_mounts(simulation);
  detail::check_settings(simulation, settings);
  const detail::Region region("fringekit::map_beam");
  const Observation& observation = simulation.observation;
  Sky sky;
  const detail::Moment moment = detail::Scene(simulation, sky).moment(settings.time);
  if (!moment.centre_is_up) detail::warn("the phase centre is below the horizon at the time of the beam");

  BeamMap map;
  map.size = settings.size;
  map.centre = observation.drift ? detail::zenith_of(moment) : observation.phase_centre;
  map.time = moment.time;
  map.frequency_hz = detail::channel_frequency_hz(observation, settings.channel);
  const Beam& beam = detail::beam_of(simulation, simulation.telescope.antennas[settings.antenna]);
  map.pixel_rad = settings.pixel_rad > 0
                      ? settings.pixel_rad
                      : 2 * detail::suitable_reach(beam, map.frequency_hz) / static_cast<double>(map.size);
  map.jones.resize(map.size * map.size * 4);

  const Axes icrs = detail::transposed(detail::tangent_axes(map.centre.ra_rad, map.centre.dec_rad));
  const Index middle = map.size / 2;
  for (Index first = 0; first < map.size * map.size; first += detail::pixels_at_once) {
    std::vector<Index> pixels;
    sky.sources.clear();
    for (Index pixel = first; pixel < std::min(first + detail::pixels_at_once, map.size * map.size); ++pixel) {
      const Index y = pixel / map.size, x = pixel % map.size;
      const double l = static_cast<double>(middle - x) * map.pixel_rad,
                   m = static_cast<double>(y - middle) * map.pixel_rad;
      if (l * l + m * m >= 1) continue;
      pixels.push_back(pixel);
      sky.sources.emplace_back().direction = direction_along(project(icrs, {l, m, std::sqrt(1 - l * l - m * m)}));
    }
    detail::evaluate(simulation, sky, pixels, settings, map.jones);
  }
  return map;
}

}  // namespace fringekit
