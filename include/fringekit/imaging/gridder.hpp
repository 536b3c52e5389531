#pragma once

#include <memory>
#include <optional>

#include "fringekit/imaging/direct_sum.hpp"

namespace fringekit {

/// The extents of an image: rows run along l and columns along m.
struct ImageShape {
  Index rows = 0;
  Index columns = 0;
};

/// Lays a Gridder's planes out in advance, and not for the samples in hand. `degrid` then gives a sample the same bits,
/// whichever others are with it and however many are sorted at once. Such a plan may have half of `finest_tolerance`,
/// and then refuses to `grid`, whose rounding is larger.
struct FixedPlanes {
  double largest_w = 0;     ///< In wavelengths. A larger |w| is refused.
  Index usual_samples = 1;  ///< The batch that the planes are to be quickest for.
};

struct GridderOptions {
  double tolerance = 1e-4;         ///< Of the relative L2 error against the direct sum: see `finest_tolerance`.
  Index samples = Index{1} << 24;  ///< The most (row, channel) pairs that are sorted at once. Scratch grows with it.
  bool tensor_cores = true;        ///< Whether to use a GPU's matrix units. The tolerance holds either way.
  std::optional<FixedPlanes> fixed_planes{};
};

/// The smallest tolerance that a Gridder takes. The largest is `coarsest_tolerance`.
template <Precision Real>
inline constexpr double finest_tolerance = std::is_same_v<Real, float> ? 1e-5 : 1e-12;

inline constexpr double coarsest_tolerance = 0.1;

namespace detail {

template <class Real, class Exec>
class GridderState;

}  // namespace detail

/// Computes the sums of `direct_image` and `direct_degrid` to a tolerance, in a time that goes with the samples plus
/// the pixels instead of their product. It owns its scratch, so no call allocates. `grid` and `degrid` are adjoint to
/// rounding. The order of additions, and so the last bits of a result, can change from run to run.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class Gridder {
 public:
  /// Throws InputError for a pixel past the horizon, or a tolerance that `Real` cannot give.
  Gridder(const Exec& exec, const ImageGeometry& geometry, const ImageShape& shape, const GridderOptions& options = {});
  ~Gridder();
  Gridder(Gridder&&) noexcept;
  Gridder& operator=(Gridder&&) noexcept;

  /// The most memory that such a plan holds, after the constructor's checks. Needs no running Kokkos.
  static Index scratch_bytes(const ImageGeometry& geometry, const ImageShape& shape,
                             const GridderOptions& options = {});

  /// Sorts the samples for the calls that follow, and waits for the instance. The plan keeps the Views: the weights
  /// may change between calls, and the rest may not. More than `GridderOptions::samples` are taken in batches, which
  /// each call then sorts again. Throws InputError if a sample that is not masked has no finite position,
  /// or a phase of so many turns that a double cannot hold it to the tolerance.
  void set_sampling(const Sampling<Real, Exec>& sampling);

  /// Sets `image` to the dirty image of `vis`, which is (row, channel).
  void grid(const Array<const Complex<Real>**, Exec>& vis, const Array<Real**, Exec>& image);

  /// Adds it to `image` instead, so that data which does not fit the device can be given a block at a time.
  void add(const Array<const Complex<Real>**, Exec>& vis, const Array<Real**, Exec>& image);

  /// Sets `vis` to the visibilities of `image`.
  void degrid(const Array<const Real**, Exec>& image, const Array<Complex<Real>**, Exec>& vis);

 private:
  std::unique_ptr<detail::GridderState<Real, Exec>> state_;
};

}  // namespace fringekit
