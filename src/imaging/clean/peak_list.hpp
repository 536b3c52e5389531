#pragma once

#include <vector>

#include "imaging/clean/minor_cycle.hpp"

namespace fringekit::detail {

/// A bit for each scale.
using ScaleBits = std::uint16_t;
static_assert(8 * sizeof(ScaleBits) >= most_scales);

/// The pixels on which components of one scale may be centred, in the image that is searched for them.
template <class Real>
struct Candidates {
  const Real* image;
  const ScaleBits* allowed;
  int size;
  ScaleBits bit;
  int border;
  int stride;

  KOKKOS_INLINE_FUNCTION unsigned across() const { return (size - 2 * border + stride - 1) / stride; }
  Index count() const { return Index{across()} * across(); }

  KOKKOS_INLINE_FUNCTION ListedPixel pixel(Index item) const {
    const auto number = static_cast<unsigned>(item);
    return {static_cast<std::uint16_t>(border + number / across() * stride),
            static_cast<std::uint16_t>(border + number % across() * stride)};
  }

  /// It is -1 where the mask forbids a component.
  KOKKOS_INLINE_FUNCTION Real strength(Index item) const {
    const ListedPixel place = pixel(item);
    const Index at = Index{place.row} * size + place.column;
    return (allowed[at] & bit) != 0 ? math::abs(image[at]) : -1;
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

  /// The greatest strength, or -1 if every pixel is masked. It waits for the instance.
  double peak_of(const Candidates<Real>& candidates) const;

  /// Lists the pixels that are stronger than `threshold`, or as many of the strongest as there is room for.
  /// Returns the level above which none was left out. It waits for the instance.
  double fill(const Candidates<Real>& candidates, double threshold, double peak);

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
