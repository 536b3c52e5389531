#include "operators/scene/ionosphere_checks.hpp"

#include <cmath>

#include "astro/magnetic_field.hpp"
#include "fringekit/astro/time.hpp"
#include "operators/scene/checks.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {
namespace {

void check_screen(const TecCube& cube) {
  require(cube.columns >= 1 && cube.rows >= 1 && cube.planes >= 1 && cube.read_plane,
          "the TEC screen needs columns, rows, planes and a way to read them");
  require(is_positive(cube.pixel_m) && is_zero_or_more(cube.interval_s),
          "the TEC screen needs a pixel size above 0, and a time between its planes of 0 or more");
}

void check_screen(const Turbulence& turbulence) {
  require(turbulence.diffractive_scale_m >= 10, "the diffractive scale is ", turbulence.diffractive_scale_m,
          " m; expected 10 m or more");
  require(turbulence.outer_scale_m >= 100, "the outer scale is ", turbulence.outer_scale_m,
          " m; expected 100 m or more");
  require(all_finite(turbulence.wind_m_per_s) && std::isfinite(turbulence.mean_tecu),
          "the ionosphere's wind and mean content must be finite");
}

/// The corners of the smallest box along `axes` that holds the places. The first and the last are opposite.
std::array<Triple, 8> box_around(const std::vector<Triple>& places_m, const Axes& axes) {
  const Triad along = to_triad(axes), back = to_triad(transposed(axes));
  std::array<Triple, 8> corners_m{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto coordinate = [&](const Triple& place_m) { return along(place_m)[axis]; };
    const auto [lowest, highest] = std::ranges::minmax_element(places_m, {}, coordinate);
    for (int k = 0; k < 8; ++k) corners_m[k][axis] = coordinate((k >> axis & 1) == 0 ? *lowest : *highest);
  }
  for (Triple& corner_m : corners_m) corner_m = back(corner_m);
  return corners_m;
}

}  // namespace

void check_ionosphere(const Simulation& simulation, const Ionosphere& ionosphere) {
  std::visit([](const auto& screen) { check_screen(screen); }, ionosphere.screen);
  require(ionosphere.height_m >= 1e3 && ionosphere.height_m <= 1e7, "the ionosphere is ", ionosphere.height_m / 1e3,
          " km high; expected 1 to 10000");
  if (has_faraday_rotation(simulation)) require_known_field(ionosphere.start.value_or(simulation.observation.start));
  if (is_flat_screen(simulation)) return;
  const Telescope& telescope = simulation.telescope;
  const double shell_m = std::sqrt(dot(telescope.centre_itrf_m, telescope.centre_itrf_m)) + 0.9 * ionosphere.height_m;
  for (const Triple& origin_m : ray_origins_m(simulation)) {
    require(std::sqrt(inner(origin_m, origin_m)) < shell_m, "every antenna must lie well below the ionosphere");
  }
}

ScreenCoverage::ScreenCoverage(const Scene& scene)
    : scene_(scene),
      ionosphere_(settled_ionosphere(scene.simulation())),
      origins_m_(ray_origins_m(scene.simulation())),
      flat_(is_flat_screen(scene.simulation())) {}

bool ScreenCoverage::is_on_screen(const Crossing& crossing, double margin_m) const {
  // A flat screen takes the nearest pixel, and so reaches half of one further.
  const double rim = flat_ ? 0.5 : 0, margin = margin_m / cube().pixel_m - rim;
  const auto is_within = [&](double place_m, Index pixels) {
    const Index middle = pixels / 2;
    const double place = static_cast<double>(middle) + place_m / cube().pixel_m;
    return place >= margin && place <= static_cast<double>(pixels - 1) - margin;
  };
  return is_within(crossing.x_m, cube().columns) && is_within(crossing.y_m, cube().rows);
}

const Source* ScreenCoverage::first_source_off_screen(const Moment& moment) const {
  const ScreenGeometry geometry(scene_, moment);
  const std::array<Triple, 8> corners_m = box_around(origins_m_, flat_ ? moment.uvw : scene_.centre_site());
  const Triple &first_m = corners_m.front(), &last_m = corners_m.back();
  const double diagonal_m = std::hypot(last_m[0] - first_m[0], last_m[1] - first_m[1], last_m[2] - first_m[2]);
  std::vector<double> apparent(3 * moment.risen.size());
  scene_.apparent_directions(moment, apparent.data());
  for (std::size_t k = 0; k < moment.risen.size(); ++k) {
    const Vector3 seen = moment.frame ? Vector3{apparent[3 * k], apparent[3 * k + 1], apparent[3 * k + 2]}
                                      : project(moment.uvw_in_catalogue, scene_.position(moment.risen[k]));
    // A crossing is linear in the antenna's position but for the shell's curvature, so the box's corners bound them
    // all.
    const auto is_well_inside = [&](const Triple& corner_m) {
      const Crossing at = geometry(corner_m, to_triple(seen));
      return is_on_screen(at, flat_ ? 0 : diagonal_m * diagonal_m * at.slant * at.slant * at.slant / geometry.radius_m);
    };
    if (std::ranges::all_of(corners_m, is_well_inside)) continue;
    for (Index antenna = 0; antenna < scene_.antennas(); ++antenna) {
      const Crossing crossing = geometry(origins_m_[antenna], to_triple(seen));
      const bool is_hidden =
          scene_.has_own_horizons() && inner(crossing.direction, to_triple(scene_.site(antenna).z)) < 0;
      if (!is_hidden && !is_on_screen(crossing, 0)) return &scene_.source(moment.risen[k]);
    }
  }
  return nullptr;
}

void ScreenCoverage::add(const Moment& moment, ScreenFaults& faults) {
  if (!std::holds_alternative<TecCube>(ionosphere_.screen)) return;
  const PlaneChoice choice = choose_plane(ionosphere_, moment.time, flat_);
  require(flat_ || !choice.is_outside, "the TEC screen's ", cube().planes, " planes, ", cube().interval_s,
          " s apart from ", to_iso_8601(ionosphere_.start.value()), ", do not cover ", to_iso_8601(moment.time));
  const Index end = choice.plane + (choice.share_of_next > 0 ? 2 : 1);
  for (planes_read_ = std::max(planes_read_, choice.plane); planes_read_ < end; ++planes_read_) {
    const std::vector<double> plane = cube().read_plane(planes_read_);
    require(std::ssize(plane) == cube().rows * cube().columns && all_finite(plane), "plane ", planes_read_,
            " of the TEC screen needs a finite value for each pixel");
  }
  const Source* const off_screen = first_source_off_screen(moment);
  if (off_screen != nullptr && !flat_) {
    throw InputError(message("at ", to_iso_8601(moment.time), " a ray from source '", off_screen->name,
                             "' passes outside the TEC screen, which is ",
                             static_cast<double>(cube().columns) * cube().pixel_m / 1e3, " by ",
                             static_cast<double>(cube().rows) * cube().pixel_m / 1e3,
                             " km and centred over the array; give a wider screen, or leave the source out"));
  }
  faults[0] += off_screen != nullptr ? 1 : 0;
  faults[1] += choice.is_outside ? 1 : 0;
  faults[2] += choice.is_tie ? 1 : 0;
}

void ScreenCoverage::give_warnings(const ScreenFaults& faults) const {
  const auto warn_of = [](Index times, const char* what) {
    if (times > 0) warn(message(what, ", as in OSKAR (such times: ", times, ")"));
  };
  warn_of(faults[0], "some rays pass outside the TEC screen, and so meet no ionosphere");
  warn_of(faults[1], "the observation outlasts the TEC screen, whose end plane then serves");
  warn_of(faults[2], "some times lie half way between two planes of the TEC screen, so rounding errors choose one");
  if (scene_.simulation().shared_horizon && flat_) {
    warn(
        "with duplicated station beams every station looks through the TEC screen from the first, as in OSKAR, so the "
        "screen's phases cancel");
  }
}

}  // namespace fringekit::detail
