#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "fringekit/beam/cube.hpp"
#include "kernels.hpp"

namespace fringekit::python {
namespace {

template <class Real>
class BeamCubePlan {
 public:
  BeamCubePlan(Stream stream, const Tensor& voltage, double l_first, double l_last, double m_first, double m_last,
               const std::vector<double>& frequency_hz) {
    const BeamCubeAxes axes{extent_of("voltage", voltage, 0),
                            extent_of("voltage", voltage, 1),
                            extent_of("voltage", voltage, 3),
                            l_first,
                            l_last,
                            m_first,
                            m_last,
                            frequency_hz};
    run_on_arrays(stream, [&](Call& call) {
      interpolator_ = make_owned<BeamInterpolator<Real>>(call.exec(), axes);
      interpolator_->set_cube(call.input<Complex<Real>****>("voltage", voltage, axes.l_samples, axes.m_samples,
                                                            std::ssize(frequency_hz), axes.correlations));
    });
  }

  void sample(Stream stream, const Tensor& lm, const Tensor& frequency_hz, const Tensor& parallactic_angle_rad,
              const OptionalTensor& pointing_error, const OptionalTensor& antenna_scaling, const Tensor& result) const {
    const Index sources = extent_of("lm", lm, 0), channels = extent_of("frequency_hz", frequency_hz, 0);
    const Index times = extent_of("parallactic_angle_rad", parallactic_angle_rad, 0);
    const Index antennas = extent_of("parallactic_angle_rad", parallactic_angle_rad, 1);
    run_on_arrays(stream, [&](Call& call) {
      const auto directions = call.input<double**>("lm", lm, sources, 2);
      const BeamPointing<> pointing{
          call.input<double*>("frequency_hz", frequency_hz, channels),
          call.input<double**>("parallactic_angle_rad", parallactic_angle_rad, times, antennas),
          call.input<double****>("pointing_error", pointing_error, times, antennas, channels, 2),
          call.input<double***>("antenna_scaling", antenna_scaling, antennas, channels, 2)};
      interpolator_->sample(directions, pointing,
                            call.output<Complex<Real>*****>("the samples", result, sources, times, antennas, channels,
                                                            interpolator_->axes().correlations));
    });
  }

 private:
  std::shared_ptr<BeamInterpolator<Real>> interpolator_;
};

}  // namespace

template <class Real>
void bind_beam_cube(nb::module_& kernels) {
  using Plan = BeamCubePlan<Real>;
  nb::class_<Plan>(kernels, "BeamCube")
      .def(nb::init<Stream, const Tensor&, double, double, double, double, const std::vector<double>&>())
      .def("sample", &Plan::sample);
}

template void bind_beam_cube<float>(nb::module_&);
template void bind_beam_cube<double>(nb::module_&);

}  // namespace fringekit::python
