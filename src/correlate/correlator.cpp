#include "fringekit/correlate/correlator.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "correlate/algorithms.hpp"
#include "correlate/small_array.hpp"
#include "correlate/tensor_cores.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "fringekit/core/interrupt.hpp"

namespace fringekit {
namespace detail {
namespace {

/// Keeps the counts of teams and pairs within a launch's 32 bits.
constexpr Index most_stations = 32768;

/// Passes are cut at multiples of this many sources, and no algorithm makes more than one part for so many.
constexpr Index source_grain = 8;

constexpr bool has_gemm = FRINGEKIT_GEMM != 0;

CorrelatorAlgorithm algorithm_from_environment() {
  const char* const setting = std::getenv("FRINGEKIT_CORRELATE");
  std::string name = setting != nullptr ? setting : "";
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name.empty() || name == "auto") return CorrelatorAlgorithm::automatic;
  if (name == "warp") return CorrelatorAlgorithm::warp;
  if (name == "tiled") return CorrelatorAlgorithm::tiled;
  if (name == "gemm") return CorrelatorAlgorithm::gemm;
  throw InputError("FRINGEKIT_CORRELATE is '" + std::string(setting) + "'; expected warp, tiled, gemm or auto");
}

/// What a plan holds, all of which follows from its stations and options.
template <class Real, class Exec>
struct CorrelatorSizes {
  CorrelatorAlgorithm requested;
  int order;
  int stations;
  int pass_sources;
  Index part_elements;
  Index gemm_elements;

  CorrelatorSizes(JonesKind kind, Index station_count, const CorrelatorOptions& options)
      : requested(options.algorithm == CorrelatorAlgorithm::automatic ? algorithm_from_environment()
                                                                      : options.algorithm),
        order(kind == JonesKind::scalar ? 1 : 2),
        stations(static_cast<int>(station_count)) {
    if (station_count < 0 || station_count > most_stations) {
      throw InputError("Correlator: " + std::to_string(station_count) + " stations; expected 0 to " +
                       std::to_string(most_stations));
    }
    Index sources = std::clamp((1 << 21) / std::max(stations, 1), 1 << 15, 1 << 17);
    if (options.most_sources > 0) sources = std::min(sources, options.most_sources);
    pass_sources = static_cast<int>(ceil_div(sources, source_grain) * source_grain);
    part_elements = std::max({baseline_count(stations), station_count, Index{1}}) * order * order;
    gemm_elements = has_gemm && requested == CorrelatorAlgorithm::gemm ? gemm_scratch(stations, order) : 0;
  }

  /// A small array needs hundreds of parts to fill a GPU, and a large one dozens to even out its last teams.
  /// In double fewer teams fit a GPU, and more parts would keep 64 antennas from being simulated in 32 MiB.
  int most_parts(int sources) const {
    const Index for_small_arrays = (Index{is_single<Real> ? 40 : 33} << 15) / part_elements;
    const Index for_large_arrays =
        std::min<Index>(is_host<Exec> ? 32 : std::clamp(sources / 128, 32, 128), (Index{1} << 24) / part_elements);
    const Index most = std::min<Index>(ceil_div(sources, source_grain), 2048);
    return static_cast<int>(std::clamp<Index>(std::max(for_small_arrays, for_large_arrays), 1, most));
  }

  Index all_part_elements() const { return most_parts(pass_sources) * part_elements; }
};

template <class Exec>
bool is_smeared(const CorrelationGeometry<Exec>& geometry) {
  return geometry.fractional_bandwidth != 0 || geometry.integration_s != 0;
}

template <class Exec>
bool has_filter(const CorrelationGeometry<Exec>& geometry) {
  return geometry.uv_min_wavelengths > 0 || geometry.uv_max_wavelengths < std::numeric_limits<float>::max();
}

template <class Exec>
void check_geometry(const CorrelationGeometry<Exec>& geometry, Index stations, Index sources) {
  const bool gaussian = geometry.gaussian_abc.size() > 0;
  if (gaussian) require_shape("gaussian_abc", geometry.gaussian_abc, {sources, 3});
  if (is_smeared(geometry)) require_shape("source_lmn", geometry.source_lmn, {sources, 3});
  if (geometry.integration_s != 0) require_shape("station_xyz_m", geometry.station_xyz_m, {stations, 3});
  if (gaussian || geometry.fractional_bandwidth != 0 || has_filter(geometry)) {
    require_shape("station_uvw_m", geometry.station_uvw_m, {stations, 3});
  }
  if ((gaussian || is_smeared(geometry) || has_filter(geometry)) && !(geometry.inverse_wavelength_per_m > 0)) {
    throw InputError("inverse_wavelength_per_m must be above 0 for Gaussians, smearing or a baseline filter");
  }
  if (!std::isfinite(geometry.inverse_wavelength_per_m + geometry.fractional_bandwidth + geometry.integration_s +
                     geometry.hour_angle_rad + geometry.declination_rad + geometry.earth_rate_rad_per_s) ||
      !(geometry.uv_min_wavelengths <= geometry.uv_max_wavelengths)) {
    throw InputError("the geometry's numbers must be finite, with uv_min_wavelengths <= uv_max_wavelengths");
  }
}

}  // namespace

template <class Real, class Exec>
struct CorrelatorState {
  Exec exec;
  CorrelatorSizes<Real, Exec> sizes;
  bool tensor_cores;
  bool warned = false;
  Array<Complex<Real>*, Exec> parts;
  Array<Complex<Real>*, Exec> gemm_factors;
  Array<StationRecord*, Exec> station_records;
  Array<RankedStation*, Exec> ranks;
  Array<SourceRecord*, Exec> source_records;

  CorrelatorState(const Exec& instance, JonesKind kind, Index stations, const CorrelatorOptions& options)
      : exec(instance),
        sizes(kind, stations, options),
        tensor_cores(options.tensor_cores),
        parts(allocate<Complex<Real>*>(exec, "fringekit::Correlator::parts", sizes.all_part_elements())),
        gemm_factors(allocate<Complex<Real>*>(exec, "fringekit::Correlator::gemm_factors", sizes.gemm_elements)),
        station_records(allocate<StationRecord*>(exec, "fringekit::Correlator::station_records", stations)),
        ranks(allocate<RankedStation*>(exec, "fringekit::Correlator::ranks", stations)),
        source_records(allocate<SourceRecord*>(exec, "fringekit::Correlator::source_records", sizes.pass_sources)) {}

  CorrelatorAlgorithm algorithm(const CorrelationGeometry<Exec>& geometry) const {
    const bool is_product = geometry.gaussian_abc.size() == 0 && !is_smeared(geometry);
    if (sizes.requested == CorrelatorAlgorithm::automatic ||
        (sizes.requested == CorrelatorAlgorithm::gemm && !(has_gemm && is_product))) {
      // With a handful of stations a tile is mostly empty.
      return sizes.stations < (is_host<Exec> ? 6 : 12) ? CorrelatorAlgorithm::warp : CorrelatorAlgorithm::tiled;
    }
    return sizes.requested;
  }

  template <int Order, class Jones, class Vis>
  void check_arrays(const Jones& jones, const Stokes<const Real, Exec>& stokes, const Vis& vis, Index offset,
                    Index pairs) const {
    if (Order != sizes.order) {
      throw ShapeError(Order == 1 ? "jones is scalar; expected 2 x 2, as planned"
                                  : "jones is 2 x 2; expected scalar, as planned");
    }
    if constexpr (Order == 1) {
      require_shape("jones", jones, {sizes.stations, any_extent});
      require_shape("vis", vis, {any_extent});
    } else {
      require_shape("jones", jones, {sizes.stations, any_extent, 2, 2});
      require_shape("vis", vis, {any_extent, 2, 2});
    }
    require_shape("stokes", stokes, {static_cast<Index>(jones.extent(1)), 4});
    if (offset < 0 || offset > static_cast<Index>(vis.extent(0)) - pairs) {
      throw ShapeError("vis has " + std::to_string(vis.extent(0)) + " entries; expected room for " +
                       std::to_string(pairs) + " from offset " + std::to_string(offset));
    }
  }

  /// Calls `sum(pass, first_source)` for each pass, and adds up the parts that it leaves.
  template <class Sum>
  void run_passes(const Complex<Real>* jones, const Stokes<const Real, Exec>& stokes, Index pairs,
                  const Destination<Real>& destination, const Sum& sum) const {
    const auto sources = static_cast<Index>(stokes.extent(0));
    if (sources == 0 || pairs == 0) return;
    const Index step = source_grain * ceil_div(sources, source_grain * ceil_div(sources, sizes.pass_sources));
    for (Index first = 0; first < sources; first += step) {
      check_interrupt();
      Pass<Real> pass{};
      pass.jones = jones + first * sizes.order * sizes.order;
      pass.stokes = stokes.data() + 4 * first;
      pass.parts = parts.data();
      pass.jones_stride = sources;
      pass.pairs = pairs;
      pass.stations = sizes.stations;
      pass.sources = static_cast<int>(std::min(step, sources - first));
      pass.order = sizes.order;
      pass.most_parts = sizes.most_parts(pass.sources);
      const PartCounts counts = sum(pass, first);
      add_parts(exec, pass, counts, destination);
    }
  }

  /// Whether the kernels that are made for this device may take a pass.
  bool may_use_own_kernels(CorrelatorAlgorithm chosen, const Pass<Real>& pass) const {
    const auto load_bytes = std::min<std::size_t>(16, pass.order * sizeof(Complex<Real>));
    return chosen == CorrelatorAlgorithm::tiled && tensor_cores &&
           reinterpret_cast<std::uintptr_t>(pass.jones) % load_bytes == 0;
  }

  template <int Order>
  PartCounts sum_points(CorrelatorAlgorithm chosen, const Pass<Real>& pass) const {
    if constexpr (has_gemm) {
      if (chosen == CorrelatorAlgorithm::gemm) return sum_by_gemm(exec, pass, gemm_factors.data());
    }
    if constexpr (has_tensor_cores<Exec>) {
      if (may_use_own_kernels(chosen, pass)) return sum_on_tensor_cores(exec, pass);
    }
    return chosen == CorrelatorAlgorithm::warp ? sum_by_warp(exec, pass) : sum_by_tile<Order>(exec, pass);
  }

  /// Gives the pass its records, if it needs them.
  template <int Order>
  PartCounts sum_shaped(CorrelatorAlgorithm chosen, Pass<Real>& pass, const PassGeometry& geometry) const {
    if constexpr (has_tensor_cores<Exec>) {
      if (may_use_own_kernels(chosen, pass) && is_small_array(pass)) {
        return Order == 1 ? sum_small_scalar_array(exec, pass, geometry) : sum_small_matrix_array(exec, pass, geometry);
      }
    }
    pass.records = {station_records.data(), ranks.data(), source_records.data()};
    prepare_records(exec, geometry, pass.stations, pass.sources, pass.records);
    if constexpr (has_tensor_cores<Exec> && Order == 2) {
      if (may_use_own_kernels(chosen, pass)) return sum_by_tile_on_tensor_cores(exec, pass);
    }
    return chosen == CorrelatorAlgorithm::warp ? sum_by_warp(exec, pass) : sum_by_tile<Order>(exec, pass);
  }

  template <int Order, class Jones, class Vis>
  void cross_correlate(const Jones& jones, const Stokes<const Real, Exec>& stokes,
                       const CorrelationGeometry<Exec>& geometry, const Vis& vis, Index offset) {
    const Region region("fringekit::Correlator::cross_correlate");
    const Index baselines = baseline_count(sizes.stations);
    check_arrays<Order>(jones, stokes, vis, offset, baselines);
    if (jones.extent(1) == 0) return;
    check_geometry(geometry, sizes.stations, jones.extent(1));
    const CorrelatorAlgorithm chosen = algorithm(geometry);
    if (sizes.requested == CorrelatorAlgorithm::gemm && chosen != sizes.requested && !std::exchange(warned, true)) {
      const std::string fault = has_gemm ? "the gemm correlator does not apply to Gaussians or smearing"
                                         : "the gemm correlator needs a build with Kokkos Kernels";
      warn(fault + (chosen == CorrelatorAlgorithm::warp ? "; using warp" : "; using tiled"));
    }
    const Destination<Real> destination{
        vis.data() + offset * Order * Order, has_filter(geometry) ? geometry.station_uvw_m.data() : nullptr,
        geometry.inverse_wavelength_per_m,   geometry.uv_min_wavelengths,
        geometry.uv_max_wavelengths,         geometry.conjugate_first};
    run_passes(jones.data(), stokes, baselines, destination, [&](Pass<Real>& pass, Index first) {
      pass.gaussian = geometry.gaussian_abc.size() > 0;
      pass.smeared = is_smeared(geometry);
      pass.fractional_bandwidth = geometry.fractional_bandwidth;
      return pass.shaped() ? sum_shaped<Order>(chosen, pass, {geometry, first}) : sum_points<Order>(chosen, pass);
    });
  }

  template <int Order, class Jones, class Vis>
  void auto_correlate(const Jones& jones, const Stokes<const Real, Exec>& stokes, const Vis& vis, Index offset) {
    const Region region("fringekit::Correlator::auto_correlate");
    check_arrays<Order>(jones, stokes, vis, offset, sizes.stations);
    run_passes(jones.data(), stokes, sizes.stations, {vis.data() + offset * Order * Order},
               [&](Pass<Real>& pass, Index) {
                 pass.autos = true;
                 return sum_by_warp(exec, pass);
               });
  }
};

}  // namespace detail

bool has_gemm_correlator() { return detail::has_gemm; }

template <Precision Real, ExecutionSpace Exec>
Correlator<Real, Exec>::Correlator(const Exec& exec, JonesKind kind, Index stations, const CorrelatorOptions& options)
    : state_(std::make_unique<detail::CorrelatorState<Real, Exec>>(exec, kind, stations, options)) {}

template <Precision Real, ExecutionSpace Exec>
Correlator<Real, Exec>::~Correlator() = default;

template <Precision Real, ExecutionSpace Exec>
Correlator<Real, Exec>::Correlator(Correlator&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Correlator<Real, Exec>& Correlator<Real, Exec>::operator=(Correlator&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Index Correlator<Real, Exec>::scratch_bytes(JonesKind kind, Index stations, const CorrelatorOptions& options) {
  const detail::CorrelatorSizes<Real, Exec> sizes(kind, stations, options);
  return (sizes.all_part_elements() + sizes.gemm_elements) * sizeof(Complex<Real>) +
         stations * (sizeof(detail::StationRecord) + sizeof(detail::RankedStation)) +
         sizes.pass_sources * sizeof(detail::SourceRecord);
}

template <Precision Real, ExecutionSpace Exec>
CorrelatorAlgorithm Correlator<Real, Exec>::algorithm(const CorrelationGeometry<Exec>& geometry) const {
  return state_->algorithm(geometry);
}

template <Precision Real, ExecutionSpace Exec>
void Correlator<Real, Exec>::cross_scalar(const ScalarJones<const Real, Exec>& jones,
                                          const Stokes<const Real, Exec>& stokes,
                                          const CorrelationGeometry<Exec>& geometry,
                                          const ScalarVisibilities<Real, Exec>& vis, Index offset) {
  state_->template cross_correlate<1>(jones, stokes, geometry, vis, offset);
}

template <Precision Real, ExecutionSpace Exec>
void Correlator<Real, Exec>::cross_matrix(const MatrixJones<const Real, Exec>& jones,
                                          const Stokes<const Real, Exec>& stokes,
                                          const CorrelationGeometry<Exec>& geometry,
                                          const MatrixVisibilities<Real, Exec>& vis, Index offset) {
  state_->template cross_correlate<2>(jones, stokes, geometry, vis, offset);
}

template <Precision Real, ExecutionSpace Exec>
void Correlator<Real, Exec>::auto_scalar(const ScalarJones<const Real, Exec>& jones,
                                         const Stokes<const Real, Exec>& stokes,
                                         const ScalarVisibilities<Real, Exec>& vis, Index offset) {
  state_->template auto_correlate<1>(jones, stokes, vis, offset);
}

template <Precision Real, ExecutionSpace Exec>
void Correlator<Real, Exec>::auto_matrix(const MatrixJones<const Real, Exec>& jones,
                                         const Stokes<const Real, Exec>& stokes,
                                         const MatrixVisibilities<Real, Exec>& vis, Index offset) {
  state_->template auto_correlate<2>(jones, stokes, vis, offset);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class Correlator<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
