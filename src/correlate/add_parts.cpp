#include <algorithm>

#include "core/teams.hpp"
#include "correlate/algorithms.hpp"

namespace fringekit::detail {
namespace {

/// Adds partial sums to a total in double. Where there are many, 2^`group_bits` threads share each element.
template <class Real, class Exec>
struct AddParts {
  static constexpr int team_width = is_host<Exec> ? 32 : 256;
  static constexpr int threads = is_host<Exec> ? 1 : team_width;
  static constexpr int resident = 4;

  /// As many as the registers hold. A GPU converts to double slowly, so these few are added as they are.
  static constexpr int loads_at_once = is_host<Exec> ? 1 : is_single<Real> ? 9 : 5;

  struct Scratch {
    Complex<double> sums[team_width];
    Complex<Real>* targets[team_width];  // Null for a baseline that is filtered out.
  };

  Pass<Real> pass;
  PartCounts counts;
  Destination<Real> destination;
  int group_bits;

  /// The pair of ranks that an element of the parts belongs to, and its place in a matrix.
  struct Element {
    StationPair ranks;
    int corner;
  };

  KOKKOS_FUNCTION Element element_at(Index element) const {
    const Index pair = pass.order == 1 ? element : element / 4;
    return {pass.autos ? StationPair{static_cast<int>(pair), static_cast<int>(pair)}
                       : baseline_stations(pair, pass.stations),
            pass.order == 1 ? 0 : static_cast<int>(element % 4)};
  }

  KOKKOS_FUNCTION int parts_of(const StationPair& ranks) const {
    if (counts.tile == 0) return counts.of_kind[0];
    const int column = ranks.q / counts.tile * counts.tile;
    const bool diagonal = ranks.p >= column;
    if (column + counts.tile < pass.stations) return diagonal ? counts.of_kind[on_diagonal] : counts.of_kind[0];
    return diagonal ? counts.of_kind[on_diagonal | in_last_column] : counts.of_kind[in_last_column];
  }

  KOKKOS_FUNCTION bool is_filtered_out(int p, int q) const {
    const double* const uvw = destination.filter_uvw_m;
    if (uvw == nullptr) return false;
    const double u = (uvw[3 * p] - uvw[3 * q]) * destination.inverse_wavelength_per_m;
    const double v = (uvw[3 * p + 1] - uvw[3 * q + 1]) * destination.inverse_wavelength_per_m;
    const double length = math::sqrt(u * u + v * v);
    return length < destination.uv_min_wavelengths || length > destination.uv_max_wavelengths;
  }

  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION static Complex<double> sum_of(int begin, int step, int end, const Load& load) {
    Complex<double> sum;
    FRINGEKIT_NO_UNROLL
    for (int first = begin; first < end; first += loads_at_once * step) {
      Complex<Real> loaded[loads_at_once];
      FRINGEKIT_UNROLL
      for (int k = 0; k < loads_at_once; ++k) {
        if (first + k * step < end) loaded[k] = load(first + k * step);
      }
      FRINGEKIT_UNROLL
      for (int k = 1; k < loads_at_once; ++k) loaded[0] += loaded[k];
      sum += Complex<double>(loaded[0]);
    }
    return sum;
  }

  /// Sums every `groups`-th part of one element. The first group starts from the visibility.
  KOKKOS_FORCEINLINE_FUNCTION void add_group(Scratch& scratch, int slot, Index element, int group, int groups) const {
    const Element at = element_at(element);
    // An auto-correlation's YX is made from its XY.
    const bool from_xy = pass.autos && at.corner == 2;
    const Complex<Real>* const values = pass.parts + element - (from_xy ? 1 : 0);
    const Index elements = pass.pairs * pass.order * pass.order;
    const int parts = parts_of(at.ranks);

    await_previous_kernel();
    const int p = pass.station_of_rank(at.ranks.p), q = pass.station_of_rank(at.ranks.q);
    // The other order of the stations, like the other convention, gives the conjugate transpose.
    const bool mirrored = destination.conjugate_first != (p > q);
    Complex<Real> before;
    if (group == 0) {
      const int corner = mirrored ? transposed(at.corner) : at.corner;
      const Index pair = pass.autos ? p : baseline_index(math::min(p, q), math::max(p, q), pass.stations);
      Complex<Real>* const target = destination.vis + pair * pass.order * pass.order + corner;
      scratch.targets[slot] = is_filtered_out(p, q) ? nullptr : target;
      before = *target;
    }

    Complex<double> sum;
    if (counts.real_squares) {
      const Real* const one_way = reinterpret_cast<const Real*>(pass.parts) + element;
      const Real* const other_way = one_way + elements + transposed(at.corner) - at.corner;
      sum = sum_of(group, groups, parts, [&](int part) {
        return Complex<Real>(one_way[2 * part * elements], other_way[2 * part * elements]);
      });
      sum = Complex<double>(sum.real() + sum.imag(), sum.real() - sum.imag()) * 0.5;
    } else {
      sum = sum_of(group, groups, parts, [&](int part) { return values[part * elements]; });
    }
    if (mirrored || from_xy) sum.imag() = -sum.imag();
    if (pass.autos && at.corner % 3 == 0) sum.imag() = 0;
    scratch.sums[slot] = sum + Complex<double>(before);
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const int groups = 1 << group_bits, width = team_width >> group_bits;
    const Index first = static_cast<Index>(team.league_rank()) * width;
    const auto count = static_cast<int>(math::min<Index>(width, pass.pairs * pass.order * pass.order - first));
    for (int slot = team.team_rank(); slot < team_width; slot += threads) {
      const int offset = slot & (width - 1), group = (slot << group_bits) / team_width;
      if (offset < count) add_group(scratch, slot, first + offset, group, groups);
    }
    team.team_barrier();
    for (int slot = team.team_rank(); slot < count; slot += threads) {
      Complex<double> sum;
      FRINGEKIT_UNROLL_BY_8
      for (int group = 0; group < groups; ++group) sum += scratch.sums[group * width + slot];
      if (scratch.targets[slot] != nullptr) *scratch.targets[slot] = Complex<Real>(sum);
    }
  }
};

}  // namespace

template <class Real, class Exec>
void add_parts(const Exec& exec, const Pass<Real>& pass, const PartCounts& counts,
               const Destination<Real>& destination) {
  using Kernel = AddParts<Real, Exec>;
  const Index elements = pass.pairs * pass.order * pass.order;
  int group_bits = 0;
  if constexpr (!is_host<Exec>) {
    const int most_parts = *std::max_element(counts.of_kind, counts.of_kind + tile_kinds);
    constexpr int parts_for_a_thread = 9;
    while (group_bits < 5 && parts_for_a_thread << group_bits < most_parts &&
           4 * elements << group_bits <= exec.concurrency()) {
      ++group_bits;
    }
  }
  launch_early("fringekit::Correlator::add_parts", exec,
               static_cast<int>(ceil_div(elements, Kernel::team_width >> group_bits)),
               Kernel{pass, counts, destination, group_bits});
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) \
  template void add_parts(const Exec&, const Pass<Real>&, const PartCounts&, const Destination<Real>&);
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
