#pragma once

#include <limits>
#include <map>

#include "operators/drawn/task.hpp"

namespace fringekit::detail {

/// Sources of one class are drawn on the same images.
struct SourceClass {
  static constexpr int count = 8;

  bool gaussian = false;
  bool polarised = false;
  bool tabulated = false;  ///< The host works out the spectrum.

  static SourceClass of(const Source& source) {
    return {source.shape.major_rad > 0, is_polarised(source), !has_plain_spectrum(source)};
  }
  static SourceClass numbered(int number) { return {(number & 1) != 0, (number & 2) != 0, (number & 4) != 0}; }
  int number() const { return (gaussian ? 1 : 0) + (polarised ? 2 : 0) + (tabulated ? 4 : 0); }
};

/// The spectral index of a power law, which is 0 for a flat spectrum. Empty for any other spectrum.
std::optional<double> power_law_index(const Source& source);

/// The largest of a source's Stokes parameters, as it is given.
double size_of_flux_jy(const Source& source);

/// Sorts Gaussians by the nodes that their envelopes need along u and along v. Points have size 0.
class GaussianSizes {
 public:
  static constexpr int count = 10;

  GaussianSizes(double longest_wavelengths, double tolerance);

  static int nodes_of(int size) { return 2 * size + 2; }

  /// It is `count` for one that is too large to be drawn.
  int size_of(const Ellipse& shape) const;

 private:
  std::array<double, count> widest_rad_{};
};

struct IndexRange {
  Index sources = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  void add(const IndexRange& other) {
    sources += other.sources;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

/// What one pass over the sky finds of one class.
struct ClassCensus {
  /// Rings about the sky's middle, four to a doubling of the radius.
  static constexpr int rings = 96;

  Index sources = 0;
  std::array<std::array<std::int32_t, GaussianSizes::count + 1>, rings> counts{};  ///< (ring, size).
  std::array<double, rings> farthest_chord{};
  std::map<double, IndexRange> by_index;  ///< The power laws, by the whole part of their index.
  Index spectral_terms = 0;
  std::vector<std::int32_t> others;  ///< Some of those that are not power laws.
};

struct SkyCensus {
  /// Up to `odd_indices` power laws are left out at each end of a class's range of indices.
  SkyCensus(const Sky& sky, const DrawingTask& task, const GaussianSizes& sizes, Index odd_indices);

  std::vector<Vector3> sample;  ///< Some sources' positions in the catalogue.
  Vector3 middle{0, 0, 1};      ///< Of most of the sources.
  double total_flux_jy = 0;     ///< The root of the sum of the squares.
  std::vector<ClassCensus> classes;
  std::vector<std::uint8_t> ring_of;  ///< (source).
};

}  // namespace fringekit::detail
