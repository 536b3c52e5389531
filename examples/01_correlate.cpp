// A plan is made once for an execution-space instance, and then queues work on it.
// Here it sums Jones terms of our own over the sources, for every pair of stations.

#include <cstdio>
#include <fringekit/kernels.hpp>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  constexpr fk::Index stations = 8;
  constexpr fk::Index sources = 100;

  // Every source is of 1 Jy, and each station is a quarter of a turn ahead of the one before.
  const fk::ScalarJones<float> jones("jones", stations, sources);
  const fk::Stokes<float> stokes("stokes", sources, 4);
  Kokkos::parallel_for(
      "fill", Kokkos::RangePolicy<>(exec, 0, sources), KOKKOS_LAMBDA(int source) {
        stokes(source, 0) = 1;
        for (int station = 0; station < stations; ++station) {
          jones(station, source) = fk::math::phasor<float>(0.25 * station);
        }
      });

  const fk::ScalarVisibilities<float> vis("vis", fk::baseline_count(stations));
  fk::Correlator<float> correlator(exec, fk::JonesKind::scalar, stations);
  correlator.cross_correlate(jones, stokes, {}, vis);

  exec.fence();
  const auto host_vis = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), vis);
  const fk::Complex<float> sample = host_vis(fk::baseline_index(2, 3, stations));
  std::printf("V(2, 3) = %.3f %+.3fi Jy; expected -100i\n", sample.real(), sample.imag());
  return Kokkos::abs(sample - fk::Complex<float>(0, -100)) < 1e-3 ? 0 : 1;
}
