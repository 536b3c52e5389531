#pragma once

#include <vector>

#include "imaging/clean/minor_cycle.hpp"

namespace fringekit::detail {

/// A bit for each scale.
using ScaleBits = std::uint16_t;
static_assert(8 * sizeof(ScaleBits) >= most_scales);

/// The pixels on which components of one scale may be centred, in the image that is searched for them.
template <class Real, class Exec>
struct Candidates {
  const Real* image;
  const ScaleBits* allowed;
  int size;
  ScaleBits bit;
  int border;
  int stride;

  KOKKOS_INLINE_FUNCTION unsigned across() const { return (size - 2 * border + stride - 1) / stride; }

  /// A loop over the candidates has an item for each row of them on a CPU, and for each one on a GPU.
  Range<Exec> items(const Exec& exec) const { return {exec, 0, Index{across()} * (is_host<Exec> ? 1 : across())}; }

  /// Calls `body(pixel, strength)` for those of an item, in order. The strength is -1 where the mask forbids a
  /// component.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void visit(Index item, const Body& body) const {
    const Candidates own = *this;  // Stores cannot change a local copy, so its members stay in registers.
    const unsigned number = item, count = is_host<Exec> ? across() : 1;
    const unsigned row = border + (is_host<Exec> ? number : number / across()) * stride;
    unsigned column = border + (is_host<Exec> ? 0 : number % across()) * stride;
    for (unsigned k = 0; k < count; ++k, column += own.stride) {
      const Index at = Index{row} * own.size + column;
      body(ListedPixel{static_cast<std::uint16_t>(row), static_cast<std::uint16_t>(column)},
           (own.allowed[at] & own.bit) != 0 ? math::abs(own.image[at]) : -1);
    }
  }
};

/// A pixel of the list on which a pass has put flux.
struct TakenPixel {
  ListedPixel pixel;
  std::vector<double> flux_jy;  ///< In each band.
};

/// The strongest pixels of a residual, and the minor cycle that works on them alone.
template <class Real, class Exec>
class PeakList {
 public:
  PeakList(const Exec& exec, const CleanShape& shape);

  static Index bytes(const CleanShape& shape);

  /// Lists the pixels that are stronger than `threshold`, or as many of the strongest as there is room for.
  /// Returns the level above which none was left out. It waits for the instance.
  double fill(const Candidates<Real, Exec>& candidates, double threshold, double peak);

  /// Takes the listed pixels of a band's residual.
  void read_residual(int band, const Real* image);

  /// Runs the job on the list, and returns how many steps it took. It waits for the instance.
  Index run(MinorCycleJob<Real> job);

  /// These give what the last `run` found. `mark` sets a bit on every pixel that got flux.
  std::vector<TakenPixel> taken() const;
  void add_flux(int band, Real* image) const;
  void mark(ScaleBits bit, ScaleBits* marks) const;

 private:
  Exec exec_;
  int size_;
  BandLayout layout_;
  int count_ = 0;
  Array<ListedPixel*, Exec> pixels_;
  Array<Real*, Exec> residual_;
  Array<Real*, Exec> flux_;
  Array<unsigned*, Exec> histogram_;
  Array<Index*, Exec> steps_;
};

}  // namespace fringekit::detail
