#include "beam/array_factor.hpp"

#include "beam/element_sums.hpp"
#include "core/device.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

/// A CPU takes `Lanes` sources side by side, in its vectors. On a GPU they share the loading of an element.
template <class Real, template <class, int, int> class Sums, int Lanes>
struct SumElements {
  using View = StationView<Real, Lanes>;
  using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, typename Sums<Real, Lanes, 1>::Bounds>;

  ArrayFactorJob<Real> job;

  void queue(const Exec& exec) const {
    Kokkos::parallel_for("fringekit::simulate::array_factors", Policy(exec, 0, View::items(job)), *this);
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const View view(job, item);
    if (view.placed.blind) return;
    for (Index level = 0; level < view.shape.levels.count; ++level) {
      Sums<Real, Lanes, 1> sums{view.channels};
      view.add_elements(sums, job.stations, job.stations.levels[view.shape.levels.first + level],
                        [](Index /*nth*/) { return [](int /*lane*/, Real(&gains)[1]) { gains[0] = 1; }; });
      view.each_result(job, [&](int channel, int lane, Index place) FRINGEKIT_INLINED {
        const Complex<Real> sum = sums.in_channel(channel, 0, lane);
        job.factors[place] = level == 0 ? sum : job.factors[place] * sum;
      });
    }
  }
};

}  // namespace

template <class Real>
void queue_array_factors(const Exec& exec, const ArrayFactorJob<Real>& job) {
  if (job.narrow_band)
    return SumElements<Real, SeriesSums, (is_host<Exec> ? 8 : is_single<Real> ? 4 : 2)>{job}.queue(exec);
  SumElements<Real, SteppedSums, (is_host<Exec> ? 8 : 1)>{job}.queue(exec);
}

template void queue_array_factors(const Exec&, const ArrayFactorJob<float>&);
template void queue_array_factors(const Exec&, const ArrayFactorJob<double>&);

}  // namespace fringekit::detail
