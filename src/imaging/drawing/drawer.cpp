#include "fringekit/imaging/drawer.hpp"

#include <cmath>
#include <optional>

#include "core/message.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "imaging/drawing/draw_tiles.hpp"
#include "imaging/drawing/stable_sort.hpp"

namespace fringekit {
namespace detail {
namespace {

Index bins_of(const ImageShape& shape) { return ceil_div(shape.rows, bin_side) * ceil_div(shape.columns, bin_side); }

}  // namespace

/// Finds where points lie among the pixels.
template <class Real>
struct PointLocator {
  double centre[2];
  double pixels_per_unit[2];
  int extent[2];
  int taps;
  const double* lm = nullptr;
  Index stride = 0;

  /// Returns false unless all of the point's taps are on the image.
  KOKKOS_INLINE_FUNCTION bool locate(std::int32_t item, SortedPoint<Real>& point) const {
    point.item = item;
    for (int axis = 0; axis < 2; ++axis) {
      const double from_centre = (lm[item * stride + axis] - centre[axis]) * pixels_per_unit[axis];
      const double whole = math::floor(from_centre + 0.5);
      const int middle = extent[axis] / 2, reach = taps / 2;
      if (!(middle + whole >= reach && middle + whole < extent[axis] - reach)) return false;
      // The sinc is 0 / 0 on a pixel, and exact enough this far from one.
      constexpr double tiny = 1e-18;
      const double offset = from_centre - whole;
      point.offset[axis] = static_cast<Real>(offset * offset < tiny * tiny ? tiny : offset);
      point.pixel[axis] = static_cast<std::uint16_t>(middle + static_cast<int>(whole));
    }
    return true;
  }
};

/// The two bins past the image's are those of the points that are left out, and of those that are off the image.
template <class Real>
struct KeyPoints {
  PointLocator<Real> locator;
  std::uint32_t bins;
  KeyedItem* items;

  KOKKOS_INLINE_FUNCTION void operator()(Index index) const {
    const auto item = static_cast<std::int32_t>(index);
    SortedPoint<Real> point{};
    std::uint32_t key = std::isnan(locator.lm[index * locator.stride]) ? bins : bins + 1;
    if (locator.locate(item, point)) {
      key = point.first_tap(0, locator.taps) / bin_side * ((locator.extent[1] - 1) / bin_side + 1) +
            point.first_tap(1, locator.taps) / bin_side;
    }
    items[index] = {key, item};
  }
};

template <class Real>
struct GatherPoints {
  PointLocator<Real> locator;
  std::uint32_t bins;
  const KeyedItem* items;
  Index count;
  SortedPoint<Real>* points;

  KOKKOS_INLINE_FUNCTION void operator()(Index index) const {
#ifndef FRINGEKIT_DEVICE_CODE
    // A CPU would wait for each of these scattered reads in turn.
    constexpr Index ahead = 24;
    if (index + ahead < count && items[index].key < bins)
      __builtin_prefetch(locator.lm + items[index + ahead].item * locator.stride);
#endif
    SortedPoint<Real> point{};
    if (items[index].key < bins && locator.locate(items[index].item, point)) points[index] = point;
  }
};

struct FindBinStarts {
  const KeyedItem* items;
  int count;
  int* starts;

  KOKKOS_INLINE_FUNCTION void operator()(Index bin) const {
    int low = 0;
    for (int high = count; low < high;) {
      const int middle = low + (high - low) / 2;
      if (items[middle].key < bin) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    starts[bin] = low;
  }
};

template <class Real, class Exec>
class DrawerState {
 public:
  DrawerState(const Exec& exec, const ImageGeometry& geometry, const ImageShape& shape, const DrawerOptions& options,
              double band)
      : exec_(exec),
        shape_(shape),
        kernel_(options.taps, band),
        locator_{{geometry.centre_l, geometry.flip_v ? -geometry.centre_m : geometry.centre_m},
                 {1 / geometry.pixel_l, 1 / geometry.pixel_m},
                 {static_cast<int>(shape.rows), static_cast<int>(shape.columns)},
                 options.taps},
        sort_(exec, options.points),
        points_(allocate<SortedPoint<Real>*>(exec, "fringekit::Drawer::points", options.points)),
        starts_(allocate<int*>(exec, "fringekit::Drawer::starts", bins_of(shape) + 2)) {}

  void set_points(const Array<const double**, Exec>& lm) {
    require_shape("lm", lm, {any_extent, lm.extent(1) == 3 ? 3 : 2});
    const auto count = static_cast<Index>(lm.extent(0));
    require(lm.extent(0) <= points_.size(), "there are ", count, " points; the plan takes ", points_.size(),
            " at a time");
    count_.reset();
    locator_.lm = lm.data();
    locator_.stride = static_cast<Index>(lm.extent(1));
    const auto bins = static_cast<std::uint32_t>(bins_of(shape_));
    const Range<Exec> each_point(exec_, 0, count);
    Kokkos::parallel_for("fringekit::Drawer::key_points", each_point, KeyPoints<Real>{locator_, bins, sort_.items()});
    sort_.sort(count, bins + 1);
    Kokkos::parallel_for("fringekit::Drawer::gather_points", each_point,
                         GatherPoints<Real>{locator_, bins, sort_.items(), count, points_.data()});
    Kokkos::parallel_for("fringekit::Drawer::find_bins", Range<Exec>(exec_, 0, bins + 2),
                         FindBinStarts{sort_.items(), static_cast<int>(count), starts_.data()});
    const Index outside = count - download(exec_, starts_.data() + bins + 1, 1).front();
    require(outside == 0, outside, " of the points are not ", locator_.taps / 2, " pixels or more inside the image");
    count_ = count;
  }

  void add(const Array<const Real**, Exec>& flux, const Array<Real***, Exec>& images) const {
    if (!count_) throw InputError("the drawer has no points; expected a call of set_points first");
    const auto image_count = static_cast<Index>(images.extent(0));
    require_shape("images", images, {any_extent, shape_.rows, shape_.columns});
    require_shape("flux", flux, {*count_, image_count});
    if (*count_ == 0) return;
    for (Index first = 0; first < image_count; first += images_per_launch) {
      draw_tiles(exec_, DrawingWork<Real>{kernel_, locator_.taps, locator_.extent[0], locator_.extent[1],
                                          points_.data(), starts_.data(), flux.data() + first, image_count,
                                          static_cast<int>(std::min<Index>(image_count - first, images_per_launch)),
                                          images.data() + first * shape_.rows * shape_.columns});
    }
  }

 private:
  Exec exec_;
  ImageShape shape_;
  DrawingKernel<Real> kernel_;
  PointLocator<Real> locator_;
  StableSort<Exec> sort_;
  Array<SortedPoint<Real>*, Exec> points_;
  Array<int*, Exec> starts_;
  std::optional<Index> count_;
};

}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
Drawer<Real, Exec>::Drawer(const Exec& exec, const ImageGeometry& geometry, const ImageShape& shape,
                           const DrawerOptions& options) {
  using detail::require;
  const double band = drawing_band(options);
  require(options.tolerance >= finest_drawing<Real>, "the tolerance is ", options.tolerance, "; expected ",
          finest_drawing<Real>, " or more in this precision");
  require(std::min(shape.rows, shape.columns) >= options.taps && std::max(shape.rows, shape.columns) <= UINT16_MAX,
          "the image is ", shape.rows, " x ", shape.columns, " pixels; expected ", options.taps, " to ", UINT16_MAX,
          " on a side");
  require(geometry.pixel_l > 0 && geometry.pixel_m > 0, "pixel_l and pixel_m must be more than 0");
  require(!geometry.divide_by_n, "a drawn image holds fluxes; expected divide_by_n to be false");
  require(options.points >= 1 && options.points <= Index{1} << 30, "points is ", options.points,
          "; expected 1 to 2^30");
  state_ = std::make_unique<detail::DrawerState<Real, Exec>>(exec, geometry, shape, options, band);
}

template <Precision Real, ExecutionSpace Exec>
Drawer<Real, Exec>::~Drawer() = default;

template <Precision Real, ExecutionSpace Exec>
Drawer<Real, Exec>::Drawer(Drawer&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Drawer<Real, Exec>& Drawer<Real, Exec>::operator=(Drawer&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Index Drawer<Real, Exec>::scratch_bytes(const ImageShape& shape, const DrawerOptions& options) {
  return detail::StableSort<Exec>::bytes(options.points) + options.points * Index{sizeof(detail::SortedPoint<Real>)} +
         (detail::bins_of(shape) + 2) * Index{sizeof(int)};
}

template <Precision Real, ExecutionSpace Exec>
void Drawer<Real, Exec>::set_points(const Array<const double**, Exec>& lm) {
  const detail::Region region("fringekit::Drawer::set_points");
  state_->set_points(lm);
}

template <Precision Real, ExecutionSpace Exec>
void Drawer<Real, Exec>::add(const Array<const Real**, Exec>& flux, const Array<Real***, Exec>& images) {
  const detail::Region region("fringekit::Drawer::add");
  state_->add(flux, images);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class Drawer<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
