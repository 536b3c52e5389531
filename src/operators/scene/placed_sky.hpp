#pragma once

#include <span>

#include "core/phasors.hpp"
#include "operators/scene/method.hpp"
#include "predict/polar_frame.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

/// Of a source whose spectrum is plain.
inline SpectralModel spectral_model(const Source& source) {
  return source.spectrum == SpectrumKind::ordinary ? SpectralModel::polynomial : SpectralModel::log10;
}

/// What does not change during a run. Vectors are along the axes of `Scene::catalogue`.
struct CatalogueSource {
  Triple position;
  Triple north;
  Triple gaussian_abc;  ///< In the (l, m) plane; in a drift scan, east and north at the source.
  double stokes_jy[4];
  double reference_hz;
  std::int32_t table_row;  ///< Of its fluxes, or -1 if its spectrum is plain.
  SpectralModel model;

  /// I, Q, U and V of a plain spectrum.
  KOKKOS_INLINE_FUNCTION Kokkos::Array<double, 4> plain_stokes_jy(const double* terms, Index term_count,
                                                                  double frequency_hz) const {
    const double* const flux = stokes_jy;
    const bool ordinary = model == SpectralModel::polynomial;
    const double value = spectral_flux(model, ordinary ? flux[0] : 1, frequency_hz / reference_hz, terms, term_count);
    const double ratio = !ordinary ? value : flux[0] != 0 ? value / flux[0] : 1;
    const auto scaled = [&](int k) { return flux[k] != 0 ? flux[k] * ratio : 0; };
    return {{ordinary ? value : scaled(0), scaled(1), scaled(2), scaled(3)}};
  }
};

/// `position` is along `axes`, which are those of `centre`; a drift scan has none. A flat source need have no reference
/// frequency, but its padding of zeros is evaluated all the same, and gets `any_hz`.
CatalogueSource catalogue_entry(const Source& source, const Vector3& position, const Axes& axes,
                                const std::optional<Direction>& centre, double any_hz);

/// All vectors are along u, v and w, and so is the result's offset. `north` need not be at right angles to `seen`.
KOKKOS_FORCEINLINE_FUNCTION PlacedSource place_source(const Triple& position, const Triple& seen, const Triple& north,
                                                      bool drift) {
  const Triple lmn = drift ? seen : position;
  Triple east = cross_product(north, seen);
  const double stretch = math::rsqrt(inner(east, east));
  for (int k = 0; k < 3; ++k) east[k] *= stretch;
  return {drift ? lmn : offset_from_centre(lmn), lmn, seen, cross_product(seen, east)};
}

/// `CatalogueSource::gaussian_abc` along u and v.
KOKKOS_FORCEINLINE_FUNCTION Triple ellipse_on_uv(const Triple& abc, const PlacedSource& placed, bool drift) {
  if (!drift) return abc;
  const Triple &north = placed.north, east = cross_product(north, placed.seen);
  const double mixed =
      abc[0] * east[0] * east[1] + abc[1] * (east[0] * north[1] + east[1] * north[0]) + abc[2] * north[0] * north[1];
  return {{envelope_exponent(abc, east[0], north[0]), mixed, envelope_exponent(abc, east[1], north[1])}};
}

/// The most shapelets in a chunk.
inline constexpr Index shapelet_chunk = 64;

/// Some risen sources at one time, all of one shape, in the device's memory.
template <class Real>
struct SkyChunk {
  Index count;
  const PlacedSource* placed;
  const double* cube_lm;       ///< (source, 2).
  const double* polar_lmn;     ///< (source, 3): `PlacedSource::offset` + (0, 0, 1), for the correlator.
  const double* gaussian_abc;  ///< (source, 3) in the polar frame, or null for points.

  const std::int32_t* indices;
  const CatalogueSource* catalogue;
  const double* spectral_terms;
  Index term_count;
  const Real* table_jy;  ///< (row, channel of the block, Stokes).
  IndexRun table_channels;

  /// I, Q, U and V.
  KOKKOS_INLINE_FUNCTION Kokkos::Array<double, 4> stokes_jy(Index item, Index channel, double frequency_hz) const {
    const CatalogueSource& source = catalogue[indices[item]];
    if (source.table_row >= 0) {
      const Real* const row = table_jy + (source.table_row * table_channels.count + channel - table_channels.first) * 4;
      return {{row[0], row[1], row[2], row[3]}};
    }
    return source.plain_stokes_jy(spectral_terms + indices[item] * term_count, term_count, frequency_hz);
  }
};

inline PolarFrame polar_frame_of(const Moment& moment) {
  return polar_frame(to_triple(project(moment.uvw, {0, 0, 1})));
}

/// A scene's sources in the device's memory.
template <class Real>
class PlacedSky {
 public:
  PlacedSky(const RunExec& exec, const Scene& scene, const Method& method);

  /// Allocates what depends on the block, once everything is uploaded.
  void reserve(const BlockPlan& plan);

  /// Each of these two needs the instance to have been fenced since its last call.
  void load_times(std::span<const Moment> moments);
  void load_channels(const IndexRun& channels);

  /// Runs of a moment's risen points and Gaussians, to be placed one after another.
  std::vector<IndexRun> chunks(const Moment& moment) const;

  /// The same for its shapelets.
  std::vector<IndexRun> shapelet_chunks(const Moment& moment) const;

  /// Queues the work. The chunk before it is overwritten.
  SkyChunk<Real> place(const Moment& moment, const IndexRun& chunk) const;

 private:
  RunExec exec_;
  const Scene& scene_;
  Method method_;
  StagedArray<CatalogueSource> catalogue_;
  StagedArray<double> spectral_terms_;

  Index first_time_ = 0;
  IndexRun channels_{};
  StagedArray<std::int32_t> risen_;
  StagedArray<double> apparent_;
  StagedArray<Real> table_jy_;
  Array<PlacedSource*> placed_;
  Array<double*> coordinates_;
};

}  // namespace fringekit::detail
