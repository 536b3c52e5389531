// A station of dipoles that point different ways. Each is a current with an eastern and a northern part, so a feed is
// two array factors, in which an element's gain is that of its dipole times one of those parts.

#include "beam/element_sums.hpp"
#include "core/device.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

/// `ElementShape::own_gain` as a power series in the square of the cosine. Up to half a wavelength it is good to 5e-8
/// in float and 4e-14 in double.
template <class Real>
class GainSeries {
 public:
  static constexpr double longest = 0.5;

  KOKKOS_FORCEINLINE_FUNCTION explicit GainSeries(double wavelengths) {
    // Term j of the cosine's series for the half length adds to every power below j.
    const double square = pi * pi * wavelengths * wavelengths;
    double taylor[terms] = {square / 2};
    FRINGEKIT_UNROLL
    for (int j = 1; j < terms; ++j) taylor[j] = taylor[j - 1] * square * (-1.0 / ((2 * j + 1) * (2 * j + 2)));
    double sum = 0;
    FRINGEKIT_UNROLL
    for (int k = terms - 1; k >= 0; --k) {
      sum += taylor[k];
      coefficients_[k] = static_cast<Real>(k == 0 && wavelengths == 0 ? 1 : sum);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Real operator()(Real cosine) const {
    return horner<terms - 1>(cosine * cosine, [&](auto power) { return coefficients_[decltype(power)::value]; });
  }

 private:
  static constexpr int terms = is_single<Real> ? 6 : 10;
  Real coefficients_[terms];
};

/// A thread takes `Feeds` of the two feeds, which then share each element's phase.
template <class Real, template <class, int, int> class SumsOf, int Lanes, int Feeds>
struct SumDipoles {
  using Sums = SumsOf<Real, Lanes, 2 * Feeds>;
  using View = StationView<Real, Lanes>;
  using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, typename Sums::Bounds>;

  ArrayFactorJob<Real> job;
  bool oskar;
  Complex<Real>* matrices;
  Index items_of_feed = View::items(job);

  void queue(const Exec& exec) const {
    Kokkos::parallel_for("fringekit::simulate::turned_dipoles", Policy(exec, 0, 2 / Feeds * items_of_feed), *this);
  }

  template <class Gain>
  KOKKOS_FORCEINLINE_FUNCTION void add_dipoles(Sums& sums, const View& view, int first_feed,
                                               const Gain& gain_at) const {
    Real towards[2][Lanes];
    for (int k = 0; k < 2 * Lanes; ++k) {
      towards[k % 2][k / 2] = static_cast<Real>(view.from_target[k % 2][k / 2] + view.target[k % 2]);
    }
    const TurnedDipoles& turned = view.shape.turned;
    const IndexRun from = turned.elements[first_feed], to = turned.elements[first_feed + Feeds - 1];
    const IndexRun elements{from.first, to.first + to.count - from.first};
    const DipoleCurrent* const currents =
        job.stations.currents + 2 * (turned.first_pair + from.first - turned.elements[0].first);
    view.prefetch_together(currents, 2 * elements.count);
    view.add_elements(sums, job.stations, elements, [&](Index nth) FRINGEKIT_INLINED {
      Real parts[2 * Feeds];
      for (int feed = 0; feed < Feeds; ++feed) {
        const auto current = load_constant(currents + 2 * nth + first_feed + feed);
        for (int k = 0; k < 2; ++k) parts[2 * feed + k] = static_cast<Real>(current.at[k]);
      }
      return [&, parts](int lane, Real(&gains)[2 * Feeds]) FRINGEKIT_INLINED {
        repeat(std::make_integer_sequence<int, Feeds>{}, [&](int feed) FRINGEKIT_INLINED {
          const Real east = parts[2 * feed], north = parts[2 * feed + 1];
          const Real gain = gain_at(multiply_add(east, towards[0][lane], north * towards[1][lane]));
          gains[2 * feed] = gain * east;
          gains[2 * feed + 1] = gain * north;
        });
      };
    });
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const int first_feed = item < items_of_feed ? 0 : 1;
    const View view(job, item - first_feed * items_of_feed);
    if (view.placed.blind || !view.shape.has_turned_dipoles()) return;
    const ElementShape& element = view.shape.element;
    Sums sums{view.channels};
    if (element.length <= GainSeries<Real>::longest) {
      add_dipoles(sums, view, first_feed, GainSeries<Real>(element.length));
    } else {
      add_dipoles(sums, view, first_feed, [element](Real cosine) { return element.dipole_gain(cosine, 0); });
    }

    Sightline lines[Lanes];
    for (int lane = 0; lane < Lanes; ++lane) {
      const PlacedSource& source = job.sources[math::min(view.first_source + lane, job.source_count - 1)];
      lines[lane] = sightline(view.placed.horizon, source, oskar);
    }
    // The ground plane's factor is the only one that depends on the channel.
    const double level = element.own_gain(0.0, 0);
    view.each_result(job, [&](int channel, int lane, Index place) FRINGEKIT_INLINED {
      const Sightline& line = lines[lane];
      const double gain = element.common_gain(line.direction[2], view.channels.at(channel), level);
      repeat(std::make_integer_sequence<int, Feeds>{}, [&](int feed) FRINGEKIT_INLINED {
        const Complex<Real> east = sums.in_channel(channel, 2 * feed, lane);
        const Complex<Real> north = sums.in_channel(channel, 2 * feed + 1, lane);
        const auto along = [&](const Triple& axis) {
          return static_cast<Real>(gain * axis[0]) * east + static_cast<Real>(gain * axis[1]) * north;
        };
        Complex<Real>* const row = matrices + 4 * place + 2 * Index{first_feed + feed};
        row[0] = along(line.first);
        row[1] = along(line.second);
      });
    });
  }
};

}  // namespace

template <class Real>
void queue_turned_dipoles(const Exec& exec, const ArrayFactorJob<Real>& job, bool oskar, Complex<Real>* matrices) {
  constexpr int lanes = is_host<Exec> ? 8 : 1, series_lanes = lanes == 1 && is_single<Real> ? 2 : lanes;
  if (job.narrow_band) return SumDipoles<Real, SeriesSums, series_lanes, 2>{job, oskar, matrices}.queue(exec);
  // A GPU's registers hold the stepped sums of one feed.
  SumDipoles<Real, SteppedSums, lanes, 1>{job, oskar, matrices}.queue(exec);
}

template void queue_turned_dipoles(const Exec&, const ArrayFactorJob<float>&, bool, Complex<float>*);
template void queue_turned_dipoles(const Exec&, const ArrayFactorJob<double>&, bool, Complex<double>*);

}  // namespace fringekit::detail
