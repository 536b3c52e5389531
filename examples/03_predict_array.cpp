// For a whole array, AntennaPredictor makes one term for each antenna and source, and has the correlator pair them.
// That is faster than going row by row, and it can smear.

#include <cmath>
#include <cstdio>
#include <fringekit/kernels.hpp>
#include <vector>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  constexpr int antennas = 16;
  constexpr fk::Index baselines = fk::baseline_count(antennas);

  // Antennas stand 1 km apart along u, and see a 1 Jy point at l = 0.01.
  const fk::Array<double**> antenna_uvw_m("antenna uvw", antennas, 3);
  const fk::Array<std::int32_t*> antenna1("antenna1", baselines);
  const fk::Array<std::int32_t*> antenna2("antenna2", baselines);
  const fk::Array<double**> lmn("lmn", 1, 3);
  const fk::Stokes<float> intensity("intensity", 1, 1);
  Kokkos::parallel_for(
      "fill", Kokkos::RangePolicy<>(exec, 0, antennas), KOKKOS_LAMBDA(int p) {
        antenna_uvw_m(p, 0) = 1000.0 * p;
        for (int q = p + 1; q < antennas; ++q) {
          antenna1(fk::baseline_index(p, q, antennas)) = p;
          antenna2(fk::baseline_index(p, q, antennas)) = q;
        }
        if (p > 0) return;
        lmn(0, 0) = 0.01;
        lmn(0, 2) = fk::math::sqrt(1 - 0.01 * 0.01);
        intensity(0, 0) = 1;
      });

  fk::SkyComponents<float> sky;
  sky.lmn = lmn;
  sky.stokes = intensity;
  fk::Snapshot<> snapshot;
  snapshot.antenna_uvw_m = antenna_uvw_m;
  snapshot.antenna1 = antenna1;
  snapshot.antenna2 = antenna2;
  snapshot.smearing.channel_width_hz = 1e6;
  const std::vector<double> frequency_hz{1.4e9};
  const fk::RowVisibilities<float> vis("vis", baselines, frequency_hz.size(), 2, 2);
  fk::AntennaPredictor<float> predictor(exec, {.antennas = antennas, .polarised = false});
  predictor.predict(sky, {}, snapshot, frequency_hz, vis);

  exec.fence();
  const auto host_vis = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), vis);
  const double amplitude = Kokkos::abs(host_vis(fk::baseline_index(0, antennas - 1, antennas), 0, 0, 0));
  const double half_sweep_rad = fk::pi * 15'000 * 0.01 * 1e6 / fk::light_speed_m_per_s;
  const double expected = std::sin(half_sweep_rad) / half_sweep_rad;
  std::printf("a 1 MHz channel leaves %.4f Jy at 15 km; expected %.4f\n", amplitude, expected);
  return std::abs(amplitude - expected) < 1e-5 ? 0 : 1;
}
