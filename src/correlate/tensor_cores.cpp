// Points without smearing are the Hermitian product (J B) J^H. Each warp sums a block of it with mma instructions,
// reading Jones terms straight into the fragments; a team's warps share stations through the first-level cache.
// A lane holds two values of k in each of its rows: both columns of one source's matrix, or two sources' scalars.

#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "correlate/mma.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {
namespace {

constexpr int warp_lanes = 32;

#ifndef TSHAPE
#define TSHAPE 4, 4, 2, 2, (sizeof(Real) == 4 ? 3 : 2)
#endif
#ifndef THREE
#define THREE 0
#endif
#ifndef PIPE
#define PIPE 0
#endif
#ifndef AHEAD
#define AHEAD 2
#endif

/// Rows come in groups of 8, one to each quarter of the lanes: 8 stations' scalars, or one row of their matrices.
template <class Real, int Order, int GroupsP, int GroupsQ, int WarpsP, int WarpsQ, int Resident>
class TensorSum {
  using Operand = MmaOperands<Real, 2>;
  static constexpr int step = 8 / Order;
  static constexpr int stations_p = 8 * GroupsP / Order;
  static constexpr int stations_q = 8 * GroupsQ / Order;
  static constexpr int tile = WarpsP * stations_p;
  static_assert(tile == WarpsQ * stations_q);
  using Policy = Kokkos::TeamPolicy<Kokkos::Cuda, Kokkos::LaunchBounds<warp_lanes * WarpsP * WarpsQ, Resident>>;

  /// Two complex values, as real and imaginary parts.
  using Row = Packed<Real, 4>;

  /// This lane's stations' Jones terms. Stations past the last repeat it, and their sums are dropped.
  struct Stations {
    const Complex<Real>* left[GroupsP / Order];
    const Complex<Real>* right[GroupsQ / Order];
  };

  struct Step {
    Row left[GroupsP];
    Row right[GroupsQ];
    Brightness<Real, Order> brightness[2 / Order];
  };

  struct Sums {
    Real real[GroupsP / 2][GroupsQ][4] = {};
    Real imag[GroupsP / 2][GroupsQ][4] = {};

    __device__ void operator+=(const Sums& other) {
      FRINGEKIT_UNROLL
      for (int k = 0; k < 2 * GroupsP * GroupsQ; ++k) {
        real[k / 4 / GroupsQ][k / 4 % GroupsQ][k % 4] += other.real[k / 4 / GroupsQ][k / 4 % GroupsQ][k % 4];
        imag[k / 4 / GroupsQ][k / 4 % GroupsQ][k % 4] += other.imag[k / 4 / GroupsQ][k / 4 % GroupsQ][k % 4];
      }
    }
  };

 public:
  static PartCounts launch(const Kokkos::Cuda& exec, const Pass<Real>& pass) {
    const TileSchedule schedule(pass, {tile, step, multiprocessors(exec) * Resident, 128 / Order}, [](bool, int) { return 1.0; });
    Kokkos::parallel_for("fringekit::Correlator::sum_on_tensor_cores",
                         Policy(exec, schedule.teams(), WarpsP * WarpsQ, warp_lanes), TensorSum(pass, schedule));
    return schedule.counts();
  }

  __device__ __forceinline__ void operator()(const typename Policy::member_type& team) const {
    const TileJob job = schedule_.job(team.league_rank());
    // Turning the warps with the team spreads the idle ones over the multiprocessor's four units.
    const int warp = (team.team_rank() + job.part) % (WarpsP * WarpsQ);
    const int first_p = job.first_p + warp / WarpsQ * stations_p;
    const int first_q = job.first_q + warp % WarpsQ * stations_q;
    if (first_p >= first_q + stations_q || first_q >= pass_.stations) return;

    Stations stations;
    const auto jones_of = [&](int first, int k) {
      const Complex<Real>* address = jones_address<Order>(pass_, math::min(first + 8 * k + lane_row(), pass_.stations - 1), 0);
      if (Order == 2) asm("" : "+l"(address));  // Keeps it in registers, where the compiler would work it out again in each step.
      return address;
    };
    for (int k = 0; k < GroupsP / Order; ++k) stations.left[k] = jones_of(first_p, k);
    for (int k = 0; k < GroupsQ / Order; ++k) stations.right[k] = jones_of(first_q, k);

    // Each step is summed apart and then added, so a run may hold as many steps as other kernels' hold terms.
    const int run = is_single<Real> ? longest_run * step : pass_.sources;
    for (int start = job.sources.begin; start < job.sources.end; start += run) {
      const int end = math::min(start + run, job.sources.end);
      Sums sums;
      // The units round their sums towards zero, which over many steps would shrink a result in float.
      const int stretch = is_single<Real> && !THREE ? 8 * step : run;
      Step next = load_step(stations, start, end);
      for (int begin = start; begin < end; begin += stretch) {
        Sums part;
        FRINGEKIT_NO_UNROLL
        for (int first = begin; first < math::min(begin + stretch, end); first += step) {
          const Step current = PIPE ? next : load_step(stations, first, end);
          if (PIPE) next = load_step(stations, first + step, end);
          add_step(is_single<Real> && !THREE ? part : sums, current);
        }
        if (is_single<Real> && !THREE) sums += part;
      }
      store(sums, job.part, first_p, first_q, start == job.sources.begin);
    }
  }

 private:
  TensorSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  __device__ static Operand left(Real a, Real b) { return {{MmaOperand<Real>::left(a), MmaOperand<Real>::left(b)}}; }
  __device__ static Operand right(Real a, Real b) { return {{MmaOperand<Real>::right(a), MmaOperand<Real>::right(b)}}; }

  __device__ static int lane_row() { return threadIdx.x / 4; }
  __device__ static int lane_column() { return threadIdx.x % 4; }

  __device__ __forceinline__ static Row load(const Complex<Real>* const* stations, int group, const int (&sources)[2], int ahead) {
    const Complex<Real>* const first = stations[group / Order] + sources[0] * Order * Order + group % Order * 2;
    if (AHEAD > 0 && group % Order == 0) prefetch(first + ahead * Order * Order);
    if constexpr (Order == 2 && is_single<Real>) {
      return load_constant(reinterpret_cast<const Row*>(first));
    } else {
      using Value = Packed<Real, 2>;
      const Value a = load_constant(reinterpret_cast<const Value*>(first));
      const Value b = load_constant(reinterpret_cast<const Value*>(Order == 2 ? first + 1 : stations[group] + sources[1]));
      return {{a.at[0], a.at[1], b.at[0], b.at[1]}};
    }
  }

  /// Sources past the end repeat the last, without its brightness.
  __device__ __forceinline__ Step load_step(const Stations& stations, int first_source, int end) const {
    Step terms;
    int sources[2];
    for (int k = 0; k < 2 / Order; ++k) {
      const int source = first_source + lane_column() + 4 * k;
      sources[k] = math::min(source, end - 1);
      if (source < end) terms.brightness[k] = Brightness<Real, Order>::of(pass_, source);
    }
    const int ahead = math::min(AHEAD * step, end - 1 - sources[0]);
    FRINGEKIT_UNROLL
    for (int group = 0; group < GroupsP; ++group) terms.left[group] = load(stations.left, group, sources, ahead);
    FRINGEKIT_UNROLL
    for (int group = 0; group < GroupsQ; ++group) terms.right[group] = load(stations.right, group, sources, ahead);
    return terms;
  }

  __device__ __forceinline__ static void add_step(Sums& sums, Step terms) {
    Operand a[GroupsP], b[GroupsP], third[GroupsP];
    FRINGEKIT_UNROLL
    for (int group = 0; group < GroupsP; ++group) {
      Real* const row = terms.left[group].at;
      for (int k = 0; k < 2 / Order; ++k) terms.brightness[k].apply_to_row(row + 2 * k);
      a[group] = left(row[0], row[2]);
      b[group] = left(row[1], row[3]);
      if (THREE) third[group] = left(row[0] + row[1], row[2] + row[3]);
    }
    FRINGEKIT_UNROLL
    for (int n = 0; n < GroupsQ; ++n) {
      const Real* const row = terms.right[n].at;
      const Operand c = right(row[0], row[2]);
      const Operand d = THREE ? right(row[1] - row[0], row[3] - row[2]) : right(row[1], row[3]);
      const Operand e = THREE ? right(-row[0] - row[1], -row[2] - row[3]) : Operand{{-d.at[0], -d.at[1]}};
      FRINGEKIT_UNROLL
      for (int m = 0; m < GroupsP / 2; ++m) {
        if (THREE) {
          // The units round their sums towards zero, which over many steps would shrink the result.
          Real real[4] = {}, imag[4] = {};
          if (THREE) {
            add_mma(real, third[2 * m], third[2 * m + 1], c);
            for (int k = 0; k < 4; ++k) imag[k] = real[k];
          } else {
            add_mma(real, a[2 * m], a[2 * m + 1], c);
            add_mma(imag, b[2 * m], b[2 * m + 1], c);
          }
          add_mma(real, b[2 * m], b[2 * m + 1], d);
          add_mma(imag, a[2 * m], a[2 * m + 1], e);
          for (int k = 0; k < 4; ++k) {
            sums.real[m][n][k] += real[k];
            sums.imag[m][n][k] += imag[k];
          }
        } else {
          add_mma(sums.real[m][n], a[2 * m], a[2 * m + 1], c);
          add_mma(sums.imag[m][n], b[2 * m], b[2 * m + 1], c);
          add_mma(sums.real[m][n], b[2 * m], b[2 * m + 1], d);
          add_mma(sums.imag[m][n], a[2 * m], a[2 * m + 1], e);
        }
      }
    }
  }

  /// Element 2 h + e of fragment (m, n) belongs to this lane's row of group 2 m + h, and to row 2 column + e of group
  /// n.
  __device__ __forceinline__ void store(const Sums& sums, int part, int first_p, int first_q, bool first_run) const {
    FRINGEKIT_UNROLL
    for (int block = 0; block < GroupsP / Order * (GroupsQ / Order) * 2; ++block) {
      const int e = block % 2;
      const int block_q = block / 2 % (GroupsQ / Order);
      const int block_p = block / 2 / (GroupsQ / Order);
      const int p = first_p + 8 * block_p + lane_row();
      const int q = first_q + 8 * block_q + 2 * lane_column() + e;
      Matrix<Real, Order> sum;
      FRINGEKIT_UNROLL
      for (int k = 0; k < Order * Order; ++k) {
        const int group_p = Order * block_p + k / Order;
        const int group_q = Order * block_q + k % Order;
        sum[2 * k] = sums.real[group_p / 2][group_q][group_p % 2 * 2 + e];
        sum[2 * k + 1] = sums.imag[group_p / 2][group_q][group_p % 2 * 2 + e];
      }
      if (p < q && q < pass_.stations) {
        store_part<Order>(pass_, part, baseline_index(p, q, pass_.stations), sum, first_run);
      }
    }
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_on_tensor_cores(const Exec& exec, const Pass<Real>& pass) {
  #ifdef ONLY_REAL
  if constexpr (!std::is_same_v<Real, ONLY_REAL>) return {}; else
#endif
  return pass.order == 1 ? TensorSum<Real, 1, TSHAPE>::launch(exec, pass)
                         : TensorSum<Real, 2, TSHAPE>::launch(exec, pass);
}

template PartCounts sum_on_tensor_cores(const Kokkos::Cuda&, const Pass<float>&);
template PartCounts sum_on_tensor_cores(const Kokkos::Cuda&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
