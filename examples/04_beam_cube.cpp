// A beam cube tabulates a voltage pattern in the antenna's frame, which turns on the sky with the parallactic angle.
// Either predictor takes the same interpolator as its `Instrument::beam_cube`.

#include <cmath>
#include <cstdio>
#include <fringekit/kernels.hpp>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  constexpr int times = 3;

  // The pattern is 1 + 10 l, from l = -0.05 to 0.05. The source is at l = 0.01, and each time turns by 90 degrees.
  const fk::BeamCube<float> cube("cube", 2, 2, 2, 1);
  const fk::Array<double**> source_lm("lm", 1, 2);
  const fk::Array<double*> frequency_hz("frequency", 1);
  const fk::Array<double**> angle_rad("parallactic angle", times, 1);
  Kokkos::parallel_for(
      "fill", Kokkos::RangePolicy<>(exec, 0, 1), KOKKOS_LAMBDA(int) {
        for (int m = 0; m < 2; ++m) {
          for (int plane = 0; plane < 2; ++plane) {
            cube(0, m, plane, 0) = 0.5F;
            cube(1, m, plane, 0) = 1.5F;
          }
        }
        source_lm(0, 0) = 0.01;
        frequency_hz(0) = 1.4e9;
        for (int time = 0; time < times; ++time) angle_rad(time, 0) = time * fk::pi / 2;
      });

  fk::BeamInterpolator<float> beam(exec, {.l_samples = 2,
                                          .m_samples = 2,
                                          .correlations = 1,
                                          .l_first = -0.05,
                                          .l_last = 0.05,
                                          .m_first = -0.05,
                                          .m_last = 0.05,
                                          .frequency_hz = {1e9, 2e9}});
  beam.set_cube(cube);
  fk::BeamPointing<> pointing;
  pointing.frequency_hz = frequency_hz;
  pointing.parallactic_angle_rad = angle_rad;
  const fk::BeamSamples<float> samples("samples", 1, times, 1, 1, 1);
  beam.sample(source_lm, pointing, samples);

  exec.fence();
  const auto host_samples = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), samples);
  bool as_expected = true;
  for (int time = 0; time < times; ++time) {
    const double voltage = host_samples(0, time, 0, 0, 0).real();
    const double expected = 1.1 - 0.1 * time;
    std::printf("at %3d degrees the voltage is %.3f; expected %.3f\n", 90 * time, voltage, expected);
    as_expected = as_expected && std::abs(voltage - expected) < 1e-5;
  }
  return as_expected ? 0 : 1;
}
