// A gridder makes an image to the tolerance that it is asked for.

#include <cmath>
#include <cstdio>
#include <fringekit/kernels.hpp>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  constexpr int rows = 2000, size = 128;
  constexpr double pixel = 2e-4, wavelength_m = 2;

  // A spiral of baselines sees a 1 Jy point that is 20 pixels from the centre in l, and 10 in m.
  const double l = 20 * pixel;
  const double m = 10 * pixel;
  const double n = std::sqrt(1 - l * l - m * m);
  const fk::Array<double**> uvw_m("uvw", rows, 3);
  const fk::Array<double*> frequency_hz("frequency", 1);
  const fk::Array<fk::Complex<float>**> vis("vis", rows, 1);
  Kokkos::deep_copy(exec, frequency_hz, fk::light_speed_m_per_s / wavelength_m);
  Kokkos::parallel_for(
      "fill", Kokkos::RangePolicy<>(exec, 0, rows), KOKKOS_LAMBDA(int k) {
        uvw_m(k, 0) = k * fk::math::cos(2.4 * k);
        uvw_m(k, 1) = k * fk::math::sin(2.4 * k);
        uvw_m(k, 2) = 1000 * fk::math::sin(0.7 * k);
        const double path_m = uvw_m(k, 0) * l + uvw_m(k, 1) * m - uvw_m(k, 2) * (n - 1);
        vis(k, 0) = fk::math::phasor<float>(-path_m / wavelength_m);
      });

  fk::Gridder<float> gridder(exec, {pixel, pixel}, {size, size}, {.tolerance = 1e-4, .samples = rows});
  gridder.set_sampling({uvw_m, frequency_hz, {}, {}});  // No weights, and no mask.
  const fk::Array<float**> image("image", size, size);
  gridder.grid(vis, image);

  exec.fence();
  const auto host_image = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), image);
  const double flux = host_image(size / 2 + 20, size / 2 + 10) / rows;
  std::printf("the source's pixel holds %.5f Jy/beam; expected 1\n", flux);
  return std::abs(flux - 1) < 1e-4 ? 0 : 1;
}
