// Points without smearing are the Hermitian product (J B) J^H. Each warp sums a block of it with mma instructions,
// reading Jones terms straight into the fragments; a team's warps share stations through the first-level cache.
// A lane holds two values of k in each of its rows: both columns of one source's matrix, or two sources' scalars.

#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "core/series.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {
namespace {

constexpr int warp_lanes = 32;

/// sum += A B for a 16 x 8 fragment of A, given as its rows g and g + 8, and an 8 x 8 fragment of B.
template <class Real>
struct Mma;

template <>
struct Mma<double> {
  struct Operand {
    double at[2];
  };

  __device__ static Operand left(double first, double second) { return {{first, second}}; }
  __device__ static Operand right(double first, double second) { return {{first, second}}; }

  __device__ static void add(double (&sum)[4], const Operand& upper, const Operand& lower, const Operand& b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
        : "d"(upper.at[0]), "d"(lower.at[0]), "d"(upper.at[1]), "d"(lower.at[1]), "d"(b.at[0]), "d"(b.at[1]));
  }
};

/// A float is its leading 11 bits, which TF32 holds, and a rest. One TF32 product takes the leading parts, and one
/// bfloat16 product both terms with a rest. Each keeps float's range, and together they are good to 4e-6 at worst.
template <>
struct Mma<float> {
  struct Operand {
    unsigned leading[2];
    unsigned correction[2];
  };

  template <bool Left>
  __device__ static Operand split(float first, float second) {
    Operand operand;
    for (int k = 0; k < 2; ++k) {
      const float value = k == 0 ? first : second;
      operand.leading[k] = __float_as_uint(value) & 0xFFFFE000U;
      const float leading = __uint_as_float(operand.leading[k]);
      const float rest = value - leading;
      // a b - lead(a) lead(b) = lead(a) rest(b) + rest(a) b
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
          : "=r"(operand.correction[k])
          : "f"(Left ? leading : rest), "f"(Left ? rest : value));
    }
    return operand;
  }

  __device__ static Operand left(float first, float second) { return split<true>(first, second); }
  __device__ static Operand right(float first, float second) { return split<false>(first, second); }

  __device__ static void add(float (&sum)[4], const Operand& upper, const Operand& lower, const Operand& b) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.correction[0]), "r"(lower.correction[0]), "r"(upper.correction[1]), "r"(lower.correction[1]),
          "r"(b.correction[0]), "r"(b.correction[1]));
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.leading[0]), "r"(lower.leading[0]), "r"(upper.leading[1]), "r"(lower.leading[1]), "r"(b.leading[0]),
          "r"(b.leading[1]));
  }
};

#ifndef TSHAPE
#define TSHAPE 4, 4, 2, 2, (sizeof(Real) == 4 ? 3 : 2)
#endif
#ifndef THREE
#define THREE 0
#endif
#ifndef AHEAD
#define AHEAD 2
#endif

/// Rows come in groups of 8, one to each quarter of the lanes: 8 stations' scalars, or one row of their matrices.
template <class Real, int Order, int GroupsP, int GroupsQ, int WarpsP, int WarpsQ, int Resident>
class TensorSum {
  using Unit = Mma<Real>;
  using Operand = typename Unit::Operand;
  static constexpr int step = 8 / Order;
  static constexpr int stations_p = 8 * GroupsP / Order;
  static constexpr int stations_q = 8 * GroupsQ / Order;
  static constexpr int tile = WarpsP * stations_p;
  static_assert(tile == WarpsQ * stations_q);
  using Policy = Kokkos::TeamPolicy<Kokkos::Cuda, Kokkos::LaunchBounds<warp_lanes * WarpsP * WarpsQ, Resident>>;

  /// Two complex values, as real and imaginary parts.
  using Row = Packed<Real, 4>;

  struct Sums {
    Real real[GroupsP / 2][GroupsQ][4] = {};
    Real imag[GroupsP / 2][GroupsQ][4] = {};
  };

 public:
  static PartCounts launch(const Kokkos::Cuda& exec, const Pass<Real>& pass) {
    const TileSchedule schedule(pass, {tile, step, multiprocessors(exec) * Resident, 1, 64 / Order});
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

    // Each step is summed apart and then added, so a run may hold as many steps as other kernels' hold terms.
    const int run = is_single<Real> ? longest_run * step : pass_.sources;
    for (int start = job.sources.begin; start < job.sources.end; start += run) {
      const int end = math::min(start + run, job.sources.end);
      Sums sums;
      FRINGEKIT_NO_UNROLL
      for (int first = start; first < end; first += step) add_step(sums, first_p, first_q, first, job.sources.end);
      store(sums, job.part, first_p, first_q, start == job.sources.begin);
    }
  }

 private:
  TensorSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  __device__ static int lane_row() { return threadIdx.x / 4; }
  __device__ static int lane_column() { return threadIdx.x % 4; }

  /// Stations past the last repeat it, and their sums are dropped.
  __device__ __forceinline__ Row load(int first_station, int group, const int (&sources)[2], int ahead) const {
    const int station = math::min(first_station + 8 * (group / Order) + lane_row(), pass_.stations - 1);
    const Complex<Real>* const first = jones_address<Order>(pass_, station, sources[0]) + group % Order * 2;
    if (AHEAD > 0 && group % Order == 0) prefetch(first + ahead * Order * Order);
    if constexpr (Order == 2 && is_single<Real>) {
      return load_constant(reinterpret_cast<const Row*>(first));
    } else {
      using Value = Packed<Real, 2>;
      const Value a = load_constant(reinterpret_cast<const Value*>(first));
      const Value b = load_constant(reinterpret_cast<const Value*>(first + (Order == 2 ? 1 : sources[1] - sources[0])));
      return {{a.at[0], a.at[1], b.at[0], b.at[1]}};
    }
  }

  __device__ __forceinline__ void add_step(Sums& sums, int first_p, int first_q, int first_source, int end) const {
    // Sources past the end repeat the last, without its brightness.
    int sources[2];
    Brightness<Real, Order> brightness[2];
    for (int k = 0; k < 2 / Order; ++k) {
      const int source = first_source + lane_column() + 4 * k;
      sources[k] = math::min(source, end - 1);
      if (source < end) brightness[k] = Brightness<Real, Order>::of(pass_, source);
    }
    const int ahead = math::min(AHEAD * step, end - 1 - sources[0]);

    Row left_rows[GroupsP];
    Row right_rows[GroupsQ];
    FRINGEKIT_UNROLL
    for (int group = 0; group < GroupsP; ++group) left_rows[group] = load(first_p, group, sources, ahead);
    FRINGEKIT_UNROLL
    for (int group = 0; group < GroupsQ; ++group) right_rows[group] = load(first_q, group, sources, ahead);

    Operand a[GroupsP], b[GroupsP], third[GroupsP];
    FRINGEKIT_UNROLL
    for (int group = 0; group < GroupsP; ++group) {
      Real* const row = left_rows[group].at;
      for (int k = 0; k < 2 / Order; ++k) brightness[k].apply_to_row(row + 2 * k);
      a[group] = Unit::left(row[0], row[2]);
      b[group] = Unit::left(row[1], row[3]);
      if (THREE) third[group] = Unit::left(row[0] + row[1], row[2] + row[3]);
    }
    FRINGEKIT_UNROLL
    for (int n = 0; n < GroupsQ; ++n) {
      const Real* const row = right_rows[n].at;
      const Operand c = Unit::right(row[0], row[2]);
      const Operand d = THREE ? Unit::right(row[1] - row[0], row[3] - row[2]) : Unit::right(row[1], row[3]);
      const Operand e = THREE ? Unit::right(-row[0] - row[1], -row[2] - row[3]) : Unit::right(-row[1], -row[3]);
      FRINGEKIT_UNROLL
      for (int m = 0; m < GroupsP / 2; ++m) {
        if (THREE || is_single<Real>) {
          // The units round their sums towards zero, which over many steps would shrink the result.
          Real real[4] = {}, imag[4] = {};
          if (THREE) {
            Unit::add(real, third[2 * m], third[2 * m + 1], c);
            for (int k = 0; k < 4; ++k) imag[k] = real[k];
          } else {
            Unit::add(real, a[2 * m], a[2 * m + 1], c);
            Unit::add(imag, b[2 * m], b[2 * m + 1], c);
          }
          Unit::add(real, b[2 * m], b[2 * m + 1], d);
          Unit::add(imag, a[2 * m], a[2 * m + 1], e);
          for (int k = 0; k < 4; ++k) {
            sums.real[m][n][k] += real[k];
            sums.imag[m][n][k] += imag[k];
          }
        } else {
          Unit::add(sums.real[m][n], a[2 * m], a[2 * m + 1], c);
          Unit::add(sums.imag[m][n], b[2 * m], b[2 * m + 1], c);
          Unit::add(sums.real[m][n], b[2 * m], b[2 * m + 1], d);
          Unit::add(sums.imag[m][n], a[2 * m], a[2 * m + 1], e);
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
  return pass.order == 1 ? TensorSum<Real, 1, TSHAPE>::launch(exec, pass)
                         : TensorSum<Real, 2, TSHAPE>::launch(exec, pass);
}

template PartCounts sum_on_tensor_cores(const Kokkos::Cuda&, const Pass<float>&);
template PartCounts sum_on_tensor_cores(const Kokkos::Cuda&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
