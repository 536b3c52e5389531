#include "fringekit/imaging/gridder.hpp"

#include <algorithm>

#include "arrays.hpp"
#include "kernels.hpp"

namespace fringekit::python {
namespace {

/// The library's images have u along their first axis. Python's are (y, x) with east to the left, and giving the
/// library (-v, u, w) makes them so without a transposition in each call.
struct TurnRows {
  Coordinates<> uvw_m;
  Array<double**> turned_m;

  KOKKOS_FUNCTION void operator()(Index row) const {
    turned_m(row, 0) = -uvw_m(row, 1);
    turned_m(row, 1) = uvw_m(row, 0);
    turned_m(row, 2) = uvw_m(row, 2);
  }
};

/// A sample of no weight is masked, so that it may hold NaN.
template <class Real>
struct KeepWeights {
  const Real* given;
  Real* weight;
  std::uint8_t* mask;

  KOKKOS_FUNCTION void operator()(Index sample) const {
    weight[sample] = given[sample];
    mask[sample] = given[sample] != 0 ? 1 : 0;
  }
};

/// It keeps nothing of Python's, so the arrays that it was made from may be changed or dropped.
template <class Real>
class GridderPlan {
 public:
  GridderPlan(Stream stream, const Tensor& uvw_m, const Tensor& frequency_hz, const OptionalTensor& weight,
              Index height, Index width, double pixel_rad, double tolerance, Index batch_samples)
      : rows_(extent_of("uvw_m", uvw_m, 0)),
        channels_(extent_of("frequency_hz", frequency_hz, 0)),
        shape_{height, width} {
    run_on_arrays(stream, [&](Call& call) {
      const Sampling<Real> given{call.input<double**>("uvw_m", uvw_m, rows_, 3),
                                 call.input<double*>("frequency_hz", frequency_hz, channels_),
                                 call.input<Real**>("weight", weight, rows_, channels_),
                                 {}};
      const GridderOptions options{tolerance, std::min(std::max<Index>(rows_ * channels_, 1), batch_samples)};
      gridder_ = make_owned<Gridder<Real>>(call.exec(), ImageGeometry{pixel_rad, pixel_rad}, shape_, options);
      gridder_->set_sampling(own_sampling(call.exec(), given));
    });
  }

  void grid(Stream stream, const Tensor& vis, const Tensor& image) {
    run_on_arrays(stream, [&](Call& call) {
      const auto samples = call.input<Complex<Real>**>("vis", vis, rows_, channels_);
      gridder_->grid(samples, call.output<Real**>("image", image, shape_.rows, shape_.columns));
    });
  }

  void degrid(Stream stream, const Tensor& image, const Tensor& vis) {
    run_on_arrays(stream, [&](Call& call) {
      const auto pixels = call.input<Real**>("image", image, shape_.rows, shape_.columns);
      gridder_->degrid(pixels, call.output<Complex<Real>**>("vis", vis, rows_, channels_));
    });
  }

 private:
  Sampling<Real> own_sampling(const Exec& exec, const Sampling<Real>& given) const {
    using detail::allocate;
    const Index weighted_rows = given.weight.size() > 0 ? rows_ : 0;
    const auto uvw_m = allocate<double**>(exec, "fringekit::python::uvw_m", rows_, 3);
    const auto frequency_hz = allocate<double*>(exec, "fringekit::python::frequency_hz", channels_);
    const auto weight = allocate<Real**>(exec, "fringekit::python::weight", weighted_rows, channels_);
    const auto mask = allocate<std::uint8_t**>(exec, "fringekit::python::mask", weighted_rows, channels_);
    Kokkos::parallel_for("fringekit::python::turn_rows", detail::Range<Exec>(exec, 0, rows_),
                         TurnRows{given.uvw_m, uvw_m});
    Kokkos::deep_copy(exec, frequency_hz, given.frequency_hz);
    Kokkos::parallel_for("fringekit::python::keep_weights", detail::Range<Exec>(exec, 0, weighted_rows * channels_),
                         KeepWeights<Real>{given.weight.data(), weight.data(), mask.data()});
    return {uvw_m, frequency_hz, weight, mask};
  }

  Index rows_;
  Index channels_;
  ImageShape shape_;
  std::shared_ptr<Gridder<Real>> gridder_;
};

}  // namespace

template <class Real>
void bind_gridder(nb::module_& kernels) {
  using Plan = GridderPlan<Real>;
  nb::class_<Plan>(kernels, "Gridder")
      .def(nb::init<Stream, const Tensor&, const Tensor&, const OptionalTensor&, Index, Index, double, double, Index>())
      .def("grid", &Plan::grid)
      .def("degrid", &Plan::degrid);
}

template void bind_gridder<float>(nb::module_&);
template void bind_gridder<double>(nb::module_&);

}  // namespace fringekit::python
