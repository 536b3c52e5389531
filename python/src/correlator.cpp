#include "fringekit/correlate/correlator.hpp"

#include "kernels.hpp"
#include "sky_arrays.hpp"

namespace fringekit::python {
namespace {

template <class Real>
class CorrelatorPlan {
 public:
  CorrelatorPlan(Index stations, bool polarised)
      : stations_(stations), polarised_(polarised), correlator_(compute([&] {
          return make_owned<Correlator<Real>>(Exec(), polarised ? JonesKind::matrix : JonesKind::scalar, stations);
        })) {}

  void cross_correlate(Stream stream, const Tensor& jones, const Tensor& stokes_jy, const OptionalTensor& station_uvw_m,
                       const OptionalTensor& station_xyz_m, const OptionalTensor& lm, const OptionalTensor& shape_rad,
                       double frequency_hz, double channel_width_hz, double integration_s, double hour_angle_rad,
                       double declination_rad, const Tensor& vis) {
    const Index sources = extent_of("stokes_jy", stokes_jy, 0);
    run_on_arrays(stream, [&](Call& call) {
      CorrelationGeometry<> geometry;
      geometry.station_uvw_m = call.input<double**>("station_uvw_m", station_uvw_m, stations_, 3);
      geometry.station_xyz_m = call.input<double**>("station_xyz_m", station_xyz_m, stations_, 3);
      if (lm) geometry.source_lmn = lmn_of(call, *lm, sources);
      geometry.gaussian_abc = gaussian_abc_of(call, shape_rad, sources);
      geometry.inverse_wavelength_per_m = frequency_hz / light_speed_m_per_s;
      geometry.fractional_bandwidth = channel_width_hz != 0 ? channel_width_hz / frequency_hz : 0;
      geometry.integration_s = integration_s;
      geometry.hour_angle_rad = hour_angle_rad;
      geometry.declination_rad = declination_rad;
      with_views(call, jones, stokes_jy, vis, baseline_count(stations_),
                 [&](const auto& terms, const auto& stokes, const auto& sums) {
                   correlator_->cross_correlate(terms, stokes, geometry, sums);
                 });
    });
  }

  void auto_correlate(Stream stream, const Tensor& jones, const Tensor& stokes_jy, const Tensor& vis) {
    run_on_arrays(stream, [&](Call& call) {
      with_views(call, jones, stokes_jy, vis, stations_, [&](const auto& terms, const auto& stokes, const auto& sums) {
        correlator_->auto_correlate(terms, stokes, sums);
      });
    });
  }

 private:
  template <class Body>
  void with_views(Call& call, const Tensor& jones, const Tensor& stokes_jy, const Tensor& vis, Index pairs,
                  const Body& body) const {
    const Index sources = extent_of("stokes_jy", stokes_jy, 0);
    if (polarised_) {
      const auto terms = call.input<Complex<Real>****>("jones", jones, stations_, sources, 2, 2);
      const auto stokes = call.input<Real**>("stokes_jy", stokes_jy, sources, 4);
      body(terms, stokes, call.sums<Complex<Real>***>("vis", vis, pairs, 2, 2));
    } else {
      const auto terms = call.input<Complex<Real>**>("jones", jones, stations_, sources);
      const auto stokes = call.input<Real**>("stokes_jy", stokes_jy, sources, 4);
      body(terms, stokes, call.sums<Complex<Real>*>("vis", vis, pairs));
    }
  }

  Index stations_;
  bool polarised_;
  std::shared_ptr<Correlator<Real>> correlator_;
};

}  // namespace

template <class Real>
void bind_correlator(nb::module_& kernels) {
  using Plan = CorrelatorPlan<Real>;
  nb::class_<Plan>(kernels, "Correlator")
      .def(nb::init<Index, bool>())
      .def("cross_correlate", &Plan::cross_correlate)
      .def("auto_correlate", &Plan::auto_correlate);
}

template void bind_correlator<float>(nb::module_&);
template void bind_correlator<double>(nb::module_&);

}  // namespace fringekit::python
