#pragma once

#include <memory>
#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"

namespace fringekit {

/// A square image. Pixel (y, x) is at l = -(x - size / 2) pixel_rad and m = (y - size / 2) pixel_rad.
struct SquareField {
  Index size = 0;  ///< Pixels on a side; even.
  double pixel_rad = 0;
};

/// The side of the padded grid for `field`. Throws InputError for a bad size, or corners past the horizon.
Index w_grid_size(const SquareField& field);

struct WKernelOptions {
  int oversample = 8;  ///< Samples to a cell; even. The image's error goes as its inverse.
  Index planes = 0;    ///< 0 takes enough to keep the w term within 1.6 / oversample rad all over the field.
};

namespace detail {

template <class Real, class Exec>
struct WTable;

}  // namespace detail

/// The convolution kernels of W-projection: plane p stands for |w| = p^2 / w_scale, in wavelengths.
/// Copies share one table, which never changes. Constructors allocate, and wait for `exec`.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class WKernels {
 public:
  /// Makes the kernels with which WTransform images `field`, for |w| up to `max_w` wavelengths.
  WKernels(const Exec& exec, const SquareField& field, double max_w, const WKernelOptions& options = {});

  /// Takes a caller's even kernels from `quadrants` (plane, v, u), sampled `oversample` times to a cell.
  /// Plane p reaches support[p] cells each way, and is read up to index support[p] oversample + oversample / 2.
  WKernels(const Exec& exec, const Array<const Complex<Real>***, Exec>& quadrants, const std::vector<int>& support,
           int oversample, double w_scale);

  /// The most memory that the first constructor takes. Needs no running Kokkos.
  static Index bytes(const SquareField& field, double max_w, const WKernelOptions& options = {});

  const std::vector<int>& support() const;
  int oversample() const;
  double w_scale() const;

 private:
  friend struct detail::WTable<Real, Exec>;
  std::shared_ptr<const detail::WTable<Real, Exec>> table_;
};

}  // namespace fringekit
