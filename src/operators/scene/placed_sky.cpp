#include "operators/scene/placed_sky.hpp"

#include "fringekit/astro/projection.hpp"
#include "fringekit/core/launch.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit::detail {
namespace {

std::vector<CatalogueSource> catalogue_of(const Scene& scene) {
  const Observation& observation = scene.observation();
  const auto centre = observation.drift ? std::nullopt : std::optional(observation.phase_centre);
  std::vector<CatalogueSource> catalogue(scene.sources());
  std::int32_t table_rows = 0;
  for (Index index = 0; index < scene.sources(); ++index) {
    const Source& source = scene.source(index);
    catalogue[index] =
        catalogue_entry(source, scene.position(index), scene.catalogue(), centre, observation.first_frequency_hz);
    if (!has_plain_spectrum(source)) catalogue[index].table_row = table_rows++;
  }
  return catalogue;
}

std::vector<double> spectral_terms_of(const Scene& scene, Index count) {
  std::vector<double> terms(scene.sources() * count);
  for (Index index = 0; index < scene.sources(); ++index) {
    const Source& source = scene.source(index);
    if (!has_plain_spectrum(source)) continue;
    std::copy(source.spectral_terms.begin(), source.spectral_terms.end(), terms.begin() + index * count);
  }
  return terms;
}

Index risen_before(const Moment& moment, Index source) {
  return std::ranges::lower_bound(moment.risen, source) - moment.risen.begin();
}

void cut_evenly(Index first, Index end, Index longest, std::vector<IndexRun>& runs) {
  const Index pieces = ceil_div(end - first, longest);
  for (Index piece = 0; piece < pieces; ++piece) {
    const Index from = (end - first) * piece / pieces;
    runs.push_back({first + from, (end - first) * (piece + 1) / pieces - from});
  }
}

struct PlaceSources {
  const CatalogueSource* catalogue;
  const std::int32_t* indices;
  const double* apparent;  ///< Null if the catalogue's directions serve.
  Triad to_uvw;
  Triad north_to_uvw;
  PolarFrame frame;
  bool drift;
  PlacedSource* placed;
  double* cube_lm;
  double* polar_lmn;
  double* gaussian_abc;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const CatalogueSource& source = catalogue[indices[item]];
    const Triple position = to_uvw(source.position);
    const Triple seen = apparent != nullptr ? load_triple(apparent, item) : position;
    PlacedSource own = place_source(position, seen, north_to_uvw(source.north), drift);
    own.offset = frame.vector(own.offset);
    placed[item] = own;
    store_triple(polar_lmn, item, {{own.offset[0], own.offset[1], own.offset[2] + 1}});
    cube_lm[2 * item] = own.lmn[0];
    cube_lm[2 * item + 1] = own.lmn[1];
    store_triple(gaussian_abc, item, frame.ellipse(ellipse_on_uv(source.gaussian_abc, own, drift)));
  }
};

}  // namespace

CatalogueSource catalogue_entry(const Source& source, const Vector3& position, const Axes& axes,
                                const std::optional<Direction>& centre, double any_hz) {
  const Direction& direction = source.direction;
  const auto [i, q, u, v] = source.stokes_jy;
  return {to_triple(position),
          to_triple(project(axes, tangent_axes(direction.ra_rad, direction.dec_rad).y)),
          to_triple(gaussian_coefficients(source.shape, direction, centre.value_or(direction))),
          {i, q, u, v},
          source.spectral_terms.empty() ? any_hz : source.reference_frequency_hz,
          -1,
          spectral_model(source)};
}

template <class Real>
PlacedSky<Real>::PlacedSky(const RunExec& exec, const Scene& scene, const Method& method)
    : exec_(exec),
      scene_(scene),
      method_(method),
      catalogue_(exec, "catalogue", catalogue_of(scene)),
      spectral_terms_(exec, "spectral_terms", spectral_terms_of(scene, method.spectral_terms)) {}

template <class Real>
void PlacedSky<Real>::reserve(const BlockPlan& plan) {
  const Index places = plan.times * scene_.sources();
  risen_ = {exec_, "risen", places};
  apparent_ = {exec_, "apparent_directions", method_.apparent_directions ? 3 * places : 0};
  table_jy_ = {exec_, "fluxes", method_.tabulated_sources * plan.channels * 4};
  placed_ = allocate<PlacedSource*>(exec_, "fringekit::scene::placed_sources", method_.chunk);
  coordinates_ = allocate<double*>(exec_, "fringekit::scene::source_coordinates", 8 * method_.chunk);
}

template <class Real>
void PlacedSky<Real>::load_times(std::span<const Moment> moments) {
  first_time_ = moments.front().index;
  for (const Moment& moment : moments) {
    const Index first = (moment.index - first_time_) * scene_.sources();
    std::copy(moment.risen.begin(), moment.risen.end(), risen_.host(first));
    if (method_.apparent_directions) scene_.apparent_directions(moment, apparent_.host(3 * first));
  }
  const Index places = std::ssize(moments) * scene_.sources();
  risen_.upload(exec_, places);
  if (method_.apparent_directions) apparent_.upload(exec_, 3 * places);
}

template <class Real>
void PlacedSky<Real>::load_channels(const IndexRun& channels) {
  channels_ = channels;
  if (method_.tabulated_sources == 0) return;
  std::vector<double> frequency_hz(channels.count);
  for (Index k = 0; k < channels.count; ++k) {
    frequency_hz[k] = channel_frequency_hz(scene_.observation(), channels.first + k);
  }
  std::vector<StokesFlux> spectrum(channels.count);
  Real* next = table_jy_.host();
  for (Index index = 0; index < scene_.sources(); ++index) {
    if (has_plain_spectrum(scene_.source(index))) continue;
    flux_at(scene_.source(index), frequency_hz, spectrum);
    for (const StokesFlux& flux : spectrum) next = std::copy(flux.begin(), flux.end(), next);
  }
  table_jy_.upload(exec_);
}

template <class Real>
std::vector<IndexRun> PlacedSky<Real>::chunks(const Moment& moment) const {
  const Index points = risen_before(moment, scene_.points());
  std::vector<IndexRun> runs;
  cut_evenly(0, points, method_.chunk, runs);
  cut_evenly(points, risen_before(moment, scene_.sources() - scene_.shapelets()), method_.chunk, runs);
  return runs;
}

template <class Real>
std::vector<IndexRun> PlacedSky<Real>::shapelet_chunks(const Moment& moment) const {
  std::vector<IndexRun> runs;
  cut_evenly(risen_before(moment, scene_.sources() - scene_.shapelets()), std::ssize(moment.risen),
             std::min(method_.chunk, shapelet_chunk), runs);
  return runs;
}

template <class Real>
SkyChunk<Real> PlacedSky<Real>::place(const Moment& moment, const IndexRun& chunk) const {
  const Index first = (moment.index - first_time_) * scene_.sources() + chunk.first;
  double* const cube_lm = coordinates_.data();
  double* const polar_lmn = cube_lm + 2 * method_.chunk;
  double* const gaussian_abc = polar_lmn + 3 * method_.chunk;
  Kokkos::parallel_for(
      "fringekit::scene::place_sources", Range<RunExec>(exec_, 0, chunk.count),
      PlaceSources{catalogue_.device(), risen_.device(first), apparent_.device_or_null(3 * first),
                   to_triad(moment.uvw_in_catalogue),
                   to_triad(method_.apparent_directions ? scene_.unaberrated_uvw(moment) : moment.uvw_in_catalogue),
                   polar_frame_of(moment), scene_.observation().drift, placed_.data(), cube_lm, polar_lmn,
                   gaussian_abc});
  return {chunk.count,
          placed_.data(),
          cube_lm,
          polar_lmn,
          moment.risen[chunk.first] >= scene_.points() ? gaussian_abc : nullptr,
          risen_.device(first),
          catalogue_.device(),
          spectral_terms_.device(),
          method_.spectral_terms,
          table_jy_.device(),
          channels_};
}

template class PlacedSky<float>;
template class PlacedSky<double>;

}  // namespace fringekit::detail
