// A predictor makes the phases, shapes and spectra itself. RowPredictor takes rows that have their own uvw.

#include <cstdio>
#include <fringekit/kernels.hpp>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;

  // Coordinates are double in both precisions. At a wavelength of 1 m, u = 25 m puts l = 0.01 a quarter of a turn
  // ahead.
  const fk::Array<double**> lmn("lmn", 1, 3);
  const fk::Stokes<float> stokes("stokes", 1, 4);
  const fk::Array<double**> uvw_m("uvw", 1, 3);
  const fk::Array<double*> frequency_hz("frequency", 1);
  Kokkos::parallel_for(
      "fill", Kokkos::RangePolicy<>(exec, 0, 1), KOKKOS_LAMBDA(int) {
        lmn(0, 0) = 0.01;
        lmn(0, 2) = fk::math::sqrt(1 - 0.01 * 0.01);
        stokes(0, 0) = 1;
        stokes(0, 1) = 0.2F;
        uvw_m(0, 0) = 25;
        frequency_hz(0) = fk::light_speed_m_per_s;
      });

  fk::SkyComponents<float> sky;
  sky.lmn = lmn;
  sky.stokes = stokes;
  fk::PredictionRows<> rows;
  rows.uvw_m = uvw_m;
  const fk::RowVisibilities<float> vis("vis", 1, 1, 2, 2);
  fk::RowPredictor<float> predictor(exec);
  predictor.predict(sky, {}, rows, frequency_hz, vis);

  exec.fence();
  const auto host_vis = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), vis);
  const fk::Complex<float> xx = host_vis(0, 0, 0, 0);
  std::printf("XX = %.3f %+.3fi Jy; expected (I + Q) i = 1.2i\n", xx.real(), xx.imag());
  return Kokkos::abs(xx - fk::Complex<float>(0, 1.2F)) < 1e-5 ? 0 : 1;
}
