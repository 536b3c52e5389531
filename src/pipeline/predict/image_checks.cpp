#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/message.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "pipeline/predict/model_checks.hpp"

namespace fringekit::detail {
namespace {

using Planes = std::vector<const ModelPlane*>;

/// WSClean numbers the files of a model that it has split by frequency, as in NAME-0002-Q-model.fits.
bool is_one_of_a_series(const ModelPlane& plane) {
  const std::string_view name = std::string_view(plane.name).substr(plane.name.rfind('/') + 1);
  const std::size_t number = name.rfind("-0");
  return plane.bandwidth_hz > 0 && number != name.npos &&
         name.find_first_not_of("0123456789", number + 1) == number + 5 && name.find("-model", number) <= number + 7;
}

/// One image stands for a band, but not for another receiver's.
void check_one_plane(const ModelPlane& plane, const std::vector<double>& channel_hz) {
  // An image need not state its frequency.
  if (plane.frequency_hz == 0) return;
  const double low_hz = plane.frequency_hz - plane.bandwidth_hz / 2, high_hz = low_hz + plane.bandwidth_hz;
  const auto within = [&](double factor) {
    return std::count_if(channel_hz.begin(), channel_hz.end(),
                         [&](double hz) { return hz * factor >= low_hz && hz <= high_hz * factor; });
  };
  require(within(2) == std::ssize(channel_hz) && within(1.25) > 0, plane.name, ": is a model at ",
          plane.frequency_hz / 1e6, " MHz, but the channels run from ", channel_hz.front() / 1e6, " to ",
          channel_hz.back() / 1e6, " MHz; give the model of this band, or --nearest-plane to use it all the same");
}

/// A channel beyond the planes, or in a gap between them, is the sign of a missing file or of another band.
void check_cube(const Planes& planes, const std::vector<double>& channel_hz) {
  const bool in_several_files = planes.front()->name != planes.back()->name;
  std::size_t k = 0;
  for (const double hz : channel_hz) {
    const auto distance = [&](std::size_t plane) { return std::abs(planes[plane]->frequency_hz - hz); };
    while (k + 1 < planes.size() && distance(k + 1) <= distance(k)) ++k;
    const ModelPlane& plane = *planes[k];
    const double below_hz = k > 0 ? plane.frequency_hz - planes[k - 1]->frequency_hz : INFINITY;
    const double above_hz = k + 1 < planes.size() ? planes[k + 1]->frequency_hz - plane.frequency_hz : INFINITY;
    const double step_hz = std::min(below_hz, above_hz);
    // An imager's files state their own bands. A far narrower one, as in a file made by hand, is only a placeholder.
    const bool states_band = is_one_of_a_series(plane) || (in_several_files && plane.bandwidth_hz > 0.3 * step_hz);
    const double reach_hz = states_band ? plane.bandwidth_hz / 2 : std::max(step_hz, plane.bandwidth_hz);
    require(distance(k) <= 1.1 * reach_hz, plane.name, ": its plane at ", plane.frequency_hz / 1e6,
            " MHz is the nearest to the channel at ", hz / 1e6,
            " MHz, which the model does not cover; give the missing planes, or --nearest-plane to use this one");
  }
}

/// Frames of rest differ by up to 2e-4 of the frequency, which matters only to planes that are as close as that.
/// WSClean calls the data's own frame topocentric, whatever it is.
void check_spectral_frame(const ImageModel& model, const Planes& planes, const VisibilityHeader& header) {
  const std::string& frame = model.spectral_frame;
  if (frame.empty() || frame == "TOPOCENT" || header.spectral_frame.empty() || frame == header.spectral_frame) return;
  for (std::size_t k = 1; k < planes.size(); ++k) {
    require(planes[k - 1]->frequency_hz < planes[k]->frequency_hz * (1 - 4e-4), planes[k]->name,
            ": its frequencies are in the frame ", frame, ", but the channels are in ", header.spectral_frame,
            "; regrid one to the other's frame, or give --nearest-plane to compare them as they are");
  }
}

void check_frequencies(const ImageModel& model, const std::vector<RowSummary>& parts) {
  std::vector<double> channel_hz;
  for (const RowSummary& part : parts) {
    channel_hz.insert(channel_hz.end(), part.header->frequency_hz.begin(), part.header->frequency_hz.end());
  }
  std::sort(channel_hz.begin(), channel_hz.end());
  for (int stokes = 0; stokes < 4; ++stokes) {
    Planes planes;
    for (const ModelPlane& plane : model.planes) {
      if (plane.stokes == stokes) planes.push_back(&plane);
    }
    std::ranges::sort(planes, {}, &ModelPlane::frequency_hz);
    if (planes.empty()) continue;
    if (planes.size() == 1 && !is_one_of_a_series(*planes[0])) {
      check_one_plane(*planes[0], channel_hz);
      continue;
    }
    check_cube(planes, channel_hz);
    for (const RowSummary& part : parts) check_spectral_frame(model, planes, *part.header);
  }
}

/// The angle from the grid's centre to its farthest corner.
double radius_rad(const PixelGrid& grid) {
  const auto reach = [](double first, double step, std::int64_t size) {
    return std::max(std::abs(first), std::abs(first + step * static_cast<double>(size - 1)));
  };
  const double sine =
      std::hypot(reach(grid.first_l, grid.step_l, grid.width), reach(grid.first_m, grid.step_m, grid.height));
  return std::asin(std::min(sine, 1.0));
}

/// An image holds the fluxes that one pointing saw, and so is of no use for another.
void check_distance(const PixelGrid& grid, const std::string& name, const VisibilityHeader& header) {
  constexpr double farthest_rad = 5 * pi / 180;
  if (!header.phase_centre) return;
  const auto distance_rad = [&](const Direction& centre) {
    return std::acos(std::clamp(direction_cosines(grid.centre, centre)[2], -1.0, 1.0));
  };
  const double nearest_rad =
      std::min(distance_rad(*header.phase_centre), distance_rad(header.pointing.value_or(*header.phase_centre)));
  require(nearest_rad <= radius_rad(grid) + farthest_rad, name, ": is centred ", nearest_rad * 180 / pi,
          " degrees from field ", header.field,
          "; choose its own field with --field, or give --distant-model if it is meant to lie so far away");
}

void check_horizon(const PixelGrid& grid, const std::string& name, const RowSummary& part) {
  const VisibilityHeader& header = *part.header;
  // An image of the field itself is up in all the rows that an array can observe.
  const std::optional<Direction> pointing = pointing_of(header);
  if (pointing && direction_cosines(grid.centre, *pointing)[2] > std::cos(radius_rad(grid) + 5 * pi / 180)) return;
  for (const JulianDate& time : sampled_times(part)) {
    const ObserverFrame frame(time, header.earth, header.telescope.centre_itrf_m);
    require(frame.horizontal(grid.centre).altitude_rad > 0, name,
            ": its centre is below the horizon in some rows of field ", header.field,
            ", and an image cannot be hidden; give a component list, or --ignore-horizon");
  }
}

void check_projection(const PixelGrid& grid, const std::string& name, const RowSummary& part, double tolerance) {
  const double highest_hz = std::ranges::max(part.header->frequency_hz);
  const double error = 2 * pi * grid.position_error_rad * part.longest_baseline_m * highest_hz / light_speed_m_per_s;
  require(error <= tolerance, name, ": is ", grid.departure, ", which turns the phases of the longest baseline by ",
          error, " rad; expected RA---SIN on square axes. Reproject it, or allow that error with --tolerance");
}

}  // namespace

void check_predicted_images(const ImageModel& model, const std::vector<RowSummary>& parts,
                            const ImagePredictionSettings& settings, double tolerance) {
  if (model.planes.empty()) return;
  const std::string& name = model.planes.front().name;
  if (!settings.nearest_plane) check_frequencies(model, parts);
  for (const RowSummary& part : parts) {
    if (!settings.distant_model) check_distance(model.grid, name, *part.header);
    if (settings.horizon && !settings.instrument && part.has_horizon) check_horizon(model.grid, name, part);
    check_projection(model.grid, name, part, tolerance);
  }
}

}  // namespace fringekit::detail
