#include "fringekit/imaging/w_transform.hpp"

#include <cmath>

#include "fringekit/core/detail/checks.hpp"
#include "imaging/fft.hpp"
#include "imaging/w_design.hpp"
#include "imaging/w_table.hpp"

namespace fringekit {
namespace detail {

template <class Real, class Exec>
struct WTransformState {
  WTransformState(const Exec& instance, const SquareField& image_field, Index grid_size)
      : exec(instance),
        field(image_field),
        grid(allocate<Complex<Real>**>(exec, "fringekit::WTransform::grid", grid_size, grid_size)),
        correction(allocate<double*>(exec, "fringekit::WTransform::correction", field.size)),
        fft(exec, grid) {}

  Exec exec;
  SquareField field;
  Grid<Real, Exec> grid;
  Array<double*, Exec> correction;  ///< (pixel), along either axis.
  GridFft<Real, Exec> fft;
};

namespace {

template <class Real, class Exec>
void correct_and_crop(const WTransformState<Real, Exec>& state, int oversample, double norm,
                      const Array<Real**, Exec>& image) {
  const auto grid = state.grid;
  const auto correction = state.correction;
  const Index size = state.field.size;
  const auto grid_size = static_cast<Index>(grid.extent(0));
  const double scale = 1 / norm;

  Kokkos::parallel_for(
      "fringekit::WTransform::correction", Range<Exec>(state.exec, 0, size), KOKKOS_LAMBDA(Index pixel) {
        const Index offset = pixel - size / 2;
        const double x = 2 * static_cast<double>(offset) / static_cast<double>(grid_size);
        // Taking a kernel's nearest sample averages it over one step, which is a sinc in the image.
        const double angle = pi * x / (2 * oversample);
        const double sinc = offset == 0 ? 1 : math::sin(angle) / angle;
        // The sign moves the uv origin from the grid's first cell to its middle.
        correction(pixel) = (offset % 2 == 0 ? 1 : -1) / (w_taper(x) * sinc);
      });

  using Teams = Kokkos::TeamPolicy<Exec>;
  Kokkos::parallel_for(
      "fringekit::WTransform::crop", Teams(state.exec, static_cast<int>(size), is_host<Exec> ? 1 : 256),
      KOKKOS_LAMBDA(const typename Teams::member_type& team) {
        const auto cell = [&](Index pixel) { return pixel - size / 2 + (pixel < size / 2 ? grid_size : 0); };
        const Index y = team.league_rank();
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, size), [&](Index x) {
          image(y, x) = static_cast<Real>(scale * correction(y) * correction(x) * grid(cell(y), cell(x)).real());
        });
      });
}

}  // namespace
}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
WTransform<Real, Exec>::WTransform(const Exec& exec, const SquareField& field)
    : state_(std::make_unique<detail::WTransformState<Real, Exec>>(exec, field, w_grid_size(field))) {
  Kokkos::deep_copy(exec, state_->grid, Complex<Real>{});
}

template <Precision Real, ExecutionSpace Exec>
WTransform<Real, Exec>::~WTransform() = default;

template <Precision Real, ExecutionSpace Exec>
WTransform<Real, Exec>::WTransform(WTransform&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
WTransform<Real, Exec>& WTransform<Real, Exec>::operator=(WTransform&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Index WTransform<Real, Exec>::bytes(const SquareField& field) {
  const Index size = w_grid_size(field);
  return size * size * Index{sizeof(Complex<Real>)} + field.size * Index{sizeof(double)} +
         detail::GridFft<Real, Exec>::scratch_bytes(size);
}

template <Precision Real, ExecutionSpace Exec>
WGridShape WTransform<Real, Exec>::shape() const {
  return {static_cast<Index>(state_->grid.extent(0)), state_->field.pixel_rad};
}

template <Precision Real, ExecutionSpace Exec>
const Grid<Real, Exec>& WTransform<Real, Exec>::grid() const {
  return state_->grid;
}

template <Precision Real, ExecutionSpace Exec>
void WTransform<Real, Exec>::to_image(const WKernels<Real, Exec>& kernels, double norm,
                                      const Array<Real**, Exec>& image) {
  const detail::Region region("fringekit::WTransform::to_image");
  const SquareField& field = state_->field;
  detail::require_shape("image", image, {field.size, field.size});
  const SquareField& made_for = detail::WTable<Real, Exec>::of(kernels).field;
  if (made_for.size != field.size || made_for.pixel_rad != field.pixel_rad) {
    throw InputError("kernels were not made for this transform's field, so it cannot correct for them");
  }
  if (!std::isfinite(norm) || norm == 0) throw InputError("norm must be finite, and not 0");

  state_->fft.forward();
  detail::correct_and_crop(*state_, kernels.oversample(), norm, image);
  Kokkos::deep_copy(state_->exec, state_->grid, Complex<Real>{});
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class WTransform<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
