#include "operators/drawn/census.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "fringekit/core/launch.hpp"
#include "model/sky_walk.hpp"
#include "operators/drawn/interpolation.hpp"

namespace fringekit::detail {
namespace {

constexpr Index sampled_sources = 1024;

/// The median along each axis, which a few distant sources do not move.
Vector3 middle_of(std::vector<Vector3> positions) {
  Vector3 middle{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto median = positions.begin() + std::ssize(positions) / 2;
    std::ranges::nth_element(positions, median, {}, [axis](const Vector3& position) { return position[axis]; });
    middle[axis] = (*median)[axis];
  }
  const double length = std::sqrt(dot(middle, middle));
  if (length < 0.1) return {0, 0, 1};
  return {middle[0] / length, middle[1] / length, middle[2] / length};
}

int ring_at(double chord) {
  constexpr double last = ClassCensus::rings - 1;
  return static_cast<int>(std::clamp(std::ceil(last + 4 * std::log2(chord / 2)), 0.0, last));
}

/// The result does not depend on the order in which the parts come, once `others` is sorted.
void merge(const ClassCensus& part, ClassCensus& whole) {
  if (part.sources == 0) return;
  whole.sources += part.sources;
  for (int ring = 0; ring < ClassCensus::rings; ++ring) {
    std::ranges::transform(part.counts[ring], whole.counts[ring], whole.counts[ring].begin(), std::plus());
    whole.farthest_chord[ring] = std::max(whole.farthest_chord[ring], part.farthest_chord[ring]);
  }
  for (const auto& [whole_part, range] : part.by_index) whole.by_index[whole_part].add(range);
  whole.spectral_terms = std::max(whole.spectral_terms, part.spectral_terms);
  whole.others.insert(whole.others.end(), part.others.begin(), part.others.end());
}

}  // namespace

std::optional<double> power_law_index(const Source& source) {
  const std::vector<double>& terms = source.spectral_terms;
  if (!has_plain_spectrum(source)) return std::nullopt;
  if (terms.empty()) return 0;
  const bool is_straight = std::all_of(terms.begin() + 1, terms.end(), [](double term) { return term == 0; });
  if (is_straight && (source.spectrum == SpectrumKind::logarithmic || terms[0] == 0)) return terms[0];
  return std::nullopt;
}

double size_of_flux_jy(const Source& source) {
  double largest = 0;
  for (const double flux : source.stokes_jy) largest = std::max(largest, std::abs(flux));
  return largest;
}

GaussianSizes::GaussianSizes(double longest_wavelengths, double tolerance) {
  const double exponent_of_one_rad = gaussian_coefficients({1, 1}, {}, {})[0] * std::pow(longest_wavelengths, 2);
  for (int size = 0; size < count; ++size) {
    widest_rad_[size] = std::sqrt(widest_gaussian(nodes_of(size), tolerance) / exponent_of_one_rad);
  }
}

int GaussianSizes::size_of(const Ellipse& shape) const {
  if (shape.major_rad == 0) return 0;
  const double width_rad = std::max(shape.major_rad, shape.minor_rad);
  return static_cast<int>(std::ranges::lower_bound(widest_rad_, width_rad) - widest_rad_.begin());
}

SkyCensus::SkyCensus(const Sky& sky, const DrawingTask& task, const GaussianSizes& sizes, Index odd_indices)
    : sample(std::min(sky.size(), sampled_sources)), classes(SourceClass::count), ring_of(sky.size()) {
  Source one;
  for (Index k = 0; k < std::ssize(sample); ++k) {
    sample[k] = task.position_of(sky.at(k * sky.size() / std::ssize(sample), one).direction);
  }
  middle = middle_of(sample);
  const Vector3 middle_in_icrs = project(transposed(task.axes()), middle);

  const Index stride = std::clamp<Index>(sky.size() / sampled_sources, 1, sources_in_range);
  std::vector<double> squares(ceil_div(sky.size(), sources_in_range));
  std::mutex merging;
  for_each_range(sky.size(), sources_in_range, [&](Index first, Index end) {
    std::vector<ClassCensus> parts(SourceClass::count);
    std::array<Index, SourceClass::count> others_seen{};
    Source scratch;
    double sum = 0;
    for (Index index = first; index < end; ++index) {
      const Source& source = sky.at(index, scratch);
      if (!source.shapelet.empty()) continue;
      const int number = SourceClass::of(source).number();
      ClassCensus& part = parts[number];
      const double chord = distance_between(rough_unit_vector(source.direction), middle_in_icrs);
      const int ring = ring_at(chord);
      ring_of[index] = static_cast<std::uint8_t>(ring);
      ++part.sources;
      ++part.counts[ring][sizes.size_of(source.shape)];
      part.farthest_chord[ring] = std::max(part.farthest_chord[ring], chord);
      part.spectral_terms = std::max(part.spectral_terms, std::ssize(source.spectral_terms));
      if (const std::optional<double> spectral_index = power_law_index(source)) {
        part.by_index[std::floor(*spectral_index)].add({1, *spectral_index, *spectral_index});
      } else if (others_seen[number]++ % stride == 0) {
        part.others.push_back(static_cast<std::int32_t>(index));
      }
      sum += std::pow(size_of_flux_jy(source), 2);
    }
    squares[first / sources_in_range] = sum;
    const std::lock_guard lock(merging);
    for (int number = 0; number < SourceClass::count; ++number) merge(parts[number], classes[number]);
  });
  total_flux_jy = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  for (ClassCensus& census : classes) {
    std::ranges::sort(census.others);
    census.others = thinned(census.others, 64);
    std::map<double, IndexRange>& ranges = census.by_index;
    for (const bool low : {true, false}) {
      for (Index left_out = 0; ranges.size() > 1;) {
        const auto end = low ? ranges.begin() : std::prev(ranges.end());
        left_out += end->second.sources;
        if (left_out > odd_indices) break;
        ranges.erase(end);
      }
    }
  }
}

}  // namespace fringekit::detail
