#include "io/sky/repeats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"
#include "model/sky_walk.hpp"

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
  std::vector<std::tuple<int, int, double>> shapelet;
  shapelet.reserve(source.shapelet.size());
  for (const auto& [major, minor, weight] : source.shapelet) shapelet.emplace_back(major, minor, weight);
  return std::tuple(shapelet, source.stokes_jy, first_term, is_flat ? 0 : source.reference_frequency_hz,
                    source.rotation_measure_rad_per_m2, std::llround(shape.major_rad * 1e10),
                    std::llround(shape.minor_rad * 1e10), std::llround(angle_rad * 1e4));
}

/// The sky's sources, sorted into narrow strips of right ascension that can be searched apart.
struct Strips {
  static constexpr std::int32_t count = 20'000;

  explicit Strips(const Sky& sky) : starts(count + 1), sources(sky.size()) {
    std::vector<std::uint16_t> strip_of(sky.size());
    for_each_source(sky, [&](std::int64_t index, const Source& source) {
      strip_of[index] = std::clamp(place_of(source).first / 32'768, 0, count - 1);
    });
    for (const std::uint16_t strip : strip_of) ++starts[strip + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<std::int32_t> next = starts;
    for (std::int32_t index = 0; index < std::ssize(strip_of); ++index) sources[next[strip_of[index]]++] = index;
  }

  std::vector<std::int32_t> starts;
  std::vector<std::int32_t> sources;
};

std::size_t part_of(const std::vector<SkyPart>& parts, std::size_t source) {
  return std::ranges::upper_bound(parts, source, {}, &SkyPart::first_source) - parts.begin() - 1;
}

/// Two sources of different parts at one place, which are the same or else have the same name.
struct Match {
  std::int32_t first;
  std::int32_t second;
  bool is_same;
};

using Placed = std::pair<Place, std::int32_t>;

/// Adds the matches among sources that are all at one place.
void find_matches(const Sky& sky, const std::vector<SkyPart>& parts, std::span<const Placed> together,
                  std::vector<Match>& matches) {
  if (together.size() < 2 || part_of(parts, together.front().second) == part_of(parts, together.back().second)) return;
  std::vector<std::pair<std::int32_t, Source>> sources;
  sources.reserve(together.size());
  for (const Placed& placed : together) sources.emplace_back(placed.second, sky.named(placed.second));
  std::ranges::sort(sources, {}, [](const auto& entry) { return std::pair(brightness_of(entry.second), entry.first); });
  for (std::size_t k = 1; k < sources.size(); ++k) {
    const auto& [first, a] = sources[k - 1];
    const auto& [second, b] = sources[k];
    if (part_of(parts, first) == part_of(parts, second)) continue;
    const bool is_same =
        brightness_of(a) == brightness_of(b) && (a.stokes_jy != StokesFlux{} || a.spectrum == SpectrumKind::ordinary);
    const bool is_namesake = a.name == b.name && a.spectrum == b.spectrum && !is_digits_and(a.name, "");
    if (is_same || is_namesake) matches.push_back({first, second, is_same});
  }
}

/// The matches in each strip, in the order of their places.
std::vector<std::vector<Match>> matches_by_strip(const Sky& sky, const std::vector<SkyPart>& parts) {
  const Strips strips(sky);
  std::vector<std::vector<Match>> matches(Strips::count);
  const std::int64_t strips_in_range = sky.size() > sources_in_range ? 4 : Strips::count;
  for_each_range(Strips::count, strips_in_range, [&](std::int64_t first, std::int64_t end) {
    Source scratch;
    std::vector<Placed> placed;
    for (std::int64_t strip = first; strip < end; ++strip) {
      placed.clear();
      for (std::int32_t k = strips.starts[strip]; k < strips.starts[strip + 1]; ++k) {
        if (std::cmp_less(strips.sources[k], parts.front().first_source)) continue;
        placed.emplace_back(place_of(sky.at(strips.sources[k], scratch)), strips.sources[k]);
      }
      std::ranges::sort(placed);
      for (auto from = placed.begin(); from != placed.end();) {
        const auto to = std::find_if(from, placed.end(), [&](const Placed& each) { return each.first != from->first; });
        find_matches(sky, parts, {from, to}, matches[strip]);
        from = to;
      }
    }
  });
  return matches;
}

}  // namespace

void refuse_repeats(const Sky& sky, const std::vector<SkyPart>& parts) {
  if (parts.size() < 2) return;
  const auto size_of = [&](std::size_t part) {
    const auto end = part + 1 < parts.size() ? parts[part + 1].first_source : static_cast<std::size_t>(sky.size());
    return end - parts[part].first_source;
  };
  // WSClean lists the same components with and without the primary beam, so that only their fluxes differ.
  constexpr std::size_t fewest_namesakes = 10;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> namesakes;
  for (const std::vector<Match>& matches : matches_by_strip(sky, parts)) {
    for (const Match& match : matches) {
      const std::size_t earlier = part_of(parts, std::min(match.first, match.second));
      const std::size_t later = part_of(parts, std::max(match.first, match.second));
      if (match.is_same || ++namesakes[{earlier, later}] >= std::max(fewest_namesakes, size_of(later) / 2 + 1)) {
        throw InputError(fmt::format("{}: source {} is also in {}, so it would count twice; give each sky once",
                                     parts[later].where, excerpt(sky.named(match.second).name), parts[earlier].where));
      }
    }
  }
}

}  // namespace fringekit::detail::sky
