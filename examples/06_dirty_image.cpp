// Imaging takes three plans: the W-projection kernels, a gridder, and the transform that owns the grid.

#include <cmath>
#include <cstdio>
#include <fringekit/kernels.hpp>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  constexpr int count = 2000;
  constexpr double max_w = 500;
  const fk::SquareField field{.size = 128, .pixel_rad = 2e-4};

  // A spiral of baselines, in wavelengths, sees a 1 Jy point 20 pixels east and 10 north of the centre.
  const double l = 20 * field.pixel_rad;
  const double m = 10 * field.pixel_rad;
  const double n = std::sqrt(1 - l * l - m * m);
  const fk::Array<double**> uvw("uvw", count, 3);
  const fk::ScalarVisibilities<float> vis("vis", count);
  const fk::Array<float*> weight("weight", count);
  Kokkos::parallel_for(
      "fill", Kokkos::RangePolicy<>(exec, 0, count), KOKKOS_LAMBDA(int k) {
        uvw(k, 0) = 0.5 * k * fk::math::cos(2.4 * k);
        uvw(k, 1) = 0.5 * k * fk::math::sin(2.4 * k);
        uvw(k, 2) = max_w * fk::math::sin(0.7 * k);
        vis(k) = fk::math::phasor<float>(uvw(k, 0) * l + uvw(k, 1) * m + uvw(k, 2) * (n - 1));
        weight(k) = 1;
      });

  const fk::WKernels<float> kernels(exec, field, max_w);
  fk::WTransform<float> transform(exec, field);
  fk::WGridder<float> gridder(exec, kernels, transform.shape());
  gridder.add(uvw, vis, weight, transform.grid());
  const fk::Array<float**> image("image", field.size, field.size);
  transform.to_image(kernels, gridder.take_totals().norm, image);

  exec.fence();
  const auto host_image = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), image);
  const double flux = host_image(field.size / 2 + 10, field.size / 2 - 20);  // East is to the left.
  std::printf("the source's pixel holds %.3f Jy/beam; expected 1\n", flux);
  return std::abs(flux - 1) < 0.02 ? 0 : 1;
}
