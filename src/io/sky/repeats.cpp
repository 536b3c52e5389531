#include "io/sky/repeats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::sky {
namespace {

/// Rounded to 2 milliarcseconds, so that a position is the same in another notation.
using Place = std::pair<std::int32_t, std::int32_t>;

Place place_of(const Source& source) {
  constexpr double step_rad = 1e-8;
  const double ra_rad = source.direction.ra_rad - 2 * pi * std::floor(source.direction.ra_rad / (2 * pi));
  return {std::lround(ra_rad / step_rad), std::lround(source.direction.dec_rad / step_rad)};
}

/// A flat source's reference frequency and terms of 0 make no difference, but a line's frequency does.
auto brightness_of(const Source& source) {
  const double first_term = source.spectral_terms.empty() ? 0 : source.spectral_terms.front();
  const bool is_flat = first_term == 0 && source.samples.empty();
  const Ellipse& shape = source.shape;
  const double angle_rad = shape.major_rad == shape.minor_rad ? 0 : std::remainder(shape.position_angle_rad, pi);
  return std::tuple(source.stokes_jy, first_term, is_flat ? 0 : source.reference_frequency_hz,
                    source.rotation_measure_rad_per_m2, std::llround(shape.major_rad * 1e10),
                    std::llround(shape.minor_rad * 1e10), std::llround(angle_rad * 1e4));
}

struct Entry {
  Place place;
  std::size_t part;
  const Source* source;
};

}  // namespace

void refuse_repeats(const Sky& sky, const std::vector<SkyPart>& parts) {
  if (parts.size() < 2) return;
  const auto end_of = [&](std::size_t part) {
    return part + 1 < parts.size() ? parts[part + 1].first_source : sky.sources.size();
  };
  std::vector<Entry> entries;
  entries.reserve(sky.sources.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::size_t k = parts[part].first_source; k < end_of(part); ++k) {
      entries.push_back({place_of(sky.sources[k]), part, &sky.sources[k]});
    }
  }
  std::ranges::stable_sort(entries, [](const Entry& a, const Entry& b) {
    return a.place != b.place ? a.place < b.place : brightness_of(*a.source) < brightness_of(*b.source);
  });
  // WSClean lists the same components with and without the primary beam, so that only their fluxes differ.
  constexpr std::size_t fewest_namesakes = 10;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> namesakes;
  for (std::size_t k = 1; k < entries.size(); ++k) {
    const Entry& a = entries[k - 1];
    const Entry& b = entries[k];
    if (a.part == b.part || a.place != b.place) continue;
    const auto [earlier, later] = std::minmax(a.part, b.part);
    const bool is_same = brightness_of(*a.source) == brightness_of(*b.source) &&
                         (a.source->stokes_jy != StokesFlux{} || a.source->spectrum == SpectrumKind::ordinary);
    const bool is_namesake = a.source->name == b.source->name && a.source->spectrum == b.source->spectrum &&
                             a.source->name.find_first_not_of("0123456789") != std::string::npos;
    const std::size_t enough = std::max(fewest_namesakes, (end_of(later) - parts[later].first_source) / 2 + 1);
    if (is_same || (is_namesake && ++namesakes[{earlier, later}] >= enough)) {
      throw InputError(fmt::format("{}: source {} is also in {}, so it would count twice; give each sky once",
                                   parts[later].where, excerpt(b.source->name), parts[earlier].where));
    }
  }
}

}  // namespace fringekit::detail::sky
