// Points without smearing are the Hermitian product (J B) J^H. A team of 2 x 2 warps sums a tile of it on the matrix
// units. Rows come in groups of 8, one to each quad of lanes: 8 stations' scalars, or one row of their matrices. In a
// step a lane holds two values of each of its rows: both columns of one source's matrix, or two sources' scalars.
// Those are copied to scratch some steps ahead, already in the order of the lanes.

#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "core/mma.hpp"
#include "core/teams.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {
namespace {

template <class Real, int Order>
class TensorSum {
  static constexpr int lanes = 32;
  static constexpr int warps = 4;
  static constexpr int groups = 4;  // On a side of a warp's block.
  static constexpr int block = 8 * groups / Order;
  static constexpr int step = 8 / Order;
  static constexpr int stages = is_single<Real> ? 4 : 2;
  using Operand = MmaOperands<Real, 2>;

  /// A lane's two complex values move as one piece if they are adjacent and fit 16 bytes.
  static constexpr int pieces = Order == 2 && is_single<Real> ? 1 : 2;
  using Piece = Packed<Real, 4 / pieces>;
  using Block = Piece[groups][pieces][lanes];

  struct Stage {
    Block blocks[warps];  // Two of stations p, and two of q. Each warp copies one.
    Packed<Real, 4> stokes[step];
  };

  /// Real and imaginary parts of the 16 x 8 results.
  struct Sums {
    Real at[groups / 2][groups][2][4] = {};

    FRINGEKIT_MMA_FUNCTION void operator+=(const Sums& other) {
      FRINGEKIT_UNROLL
      for (int k = 0; k < groups / 2 * groups * 8; ++k) {
        at[k / 8 / groups][k / 8 % groups][k / 4 % 2][k % 4] +=
            other.at[k / 8 / groups][k / 8 % groups][k / 4 % 2][k % 4];
      }
    }
  };

  using Stations = const Complex<Real> * [groups / Order];

 public:
  static constexpr int threads = lanes * warps;
  static constexpr int resident = 2;
  using Scratch = Stage[stages];

  static PartCounts launch(const DeviceExec& exec, const Pass<Real>& pass) {
    const TileSchedule schedule(pass, {2 * block, step, multiprocessors(exec) * resident, 64 / Order},
                                [](bool /*diagonal*/, int /*stations*/) { return 1.0; });
    launch_early("fringekit::Correlator::sum_on_tensor_cores", exec, schedule.teams(), TensorSum(pass, schedule));
    return schedule.counts();
  }

  FRINGEKIT_MMA_FUNCTION void operator()(const BlockTeam& team, Scratch& ring) const {
    const TileJob job = schedule_.job(team.league_rank());
    const int lane = team.team_rank() % lanes;
    // Turning the warps with the team spreads the idle ones over the multiprocessor's four units.
    const int warp = (team.team_rank() / lanes + job.part) % warps;
    const int first_p = job.first_p + warp / 2 * block, first_q = job.first_q + warp % 2 * block;
    const bool idle = first_p > first_q || first_q >= pass_.stations;

    // Places past the last station repeat it, and their sums are dropped.
    Stations stations;
    for (int k = 0; k < groups / Order; ++k) {
      const int station = (warp < 2 ? job.first_p : job.first_q) + warp % 2 * block + 8 * k + lane / 4;
      stations[k] = jones_address<Order>(pass_, math::min(station, pass_.stations - 1), 0);
    }
    const auto stage_at = [&](unsigned source) -> Stage& { return ring[source / step % stages]; };
    const auto fetch = [&](int first) { start_copies(stage_at(first), stations, first, job.sources.end, warp, lane); };
    await_previous_kernel();
    let_next_kernel_start();
    for (int ahead = 0; ahead + 1 < stages; ++ahead) fetch(job.sources.begin + ahead * step);

    // The units round their sums towards zero, which in float would shrink the result over more than a few steps.
    const int stretch = is_single<Real> ? 8 * step : pass_.sources;
    Sums total;
    for (int begin = job.sources.begin; begin < job.sources.end; begin += stretch) {
      Sums sums;
      FRINGEKIT_NO_UNROLL
      for (int first = begin; first < math::min(begin + stretch, job.sources.end); first += step) {
        await_copies<stages - 2>();
        team.team_barrier();
        fetch(first + (stages - 1) * step);
        if (!idle) add_step(is_single<Real> ? sums : total, stage_at(first), warp, lane);
      }
      if (is_single<Real>) total += sums;
    }
    await_copies<0>();
    store(total, job.part, first_p + lane / 4, first_q + 2 * (lane % 4));
  }

 private:
  TensorSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  FRINGEKIT_MMA_FUNCTION void start_copies(Stage& stage, const Stations& stations, int first, int end, int warp,
                                           int lane) const {
    FRINGEKIT_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      const int source = first + lane % 4 + (Order == 1 ? 4 * piece : 0);
      FRINGEKIT_UNROLL
      for (int group = 0; group < groups; ++group) {
        const Complex<Real>* const jones = stations[group / Order] + math::min(source, end - 1) * Order * Order;
        start_copy(stage.blocks[warp][group][piece][lane], jones + (Order == 1 ? 0 : 2 * (group % 2) + piece),
                   source < end);
      }
    }
    if (const int source = first + lane / 4; warp == 2 && lane < 4 * step) {
      start_copy(stage.stokes[lane / 4].at[lane % 4], pass_.stokes + 4 * math::min(source, end - 1) + lane % 4,
                 source < end);
    }
    end_batch_of_copies();
  }

  FRINGEKIT_MMA_FUNCTION static void load_row(Real (&row)[4], const Block& block, int group, int lane) {
    for (int piece = 0; piece < pieces; ++piece) {
      const Piece values = block[group][piece][lane];
      for (int k = 0; k < 4 / pieces; ++k) row[2 * piece + k] = values.at[k];
    }
  }

  /// (a + ib) (c - id) = a c + b d + i (b c - a d).
  FRINGEKIT_MMA_FUNCTION static void add_step(Sums& sums, const Stage& stage, int warp, int lane) {
    using Part = MmaOperand<Real>;
    Operand a[groups], b[groups];
    Brightness<Real, Order> brightness[2 / Order];
    for (int k = 0; k < 2 / Order; ++k) brightness[k] = Brightness<Real, Order>::of(stage.stokes[lane % 4 + 4 * k].at);
    Real left[groups][4], right[groups][4];
    FRINGEKIT_UNROLL
    for (int group = 0; group < groups; ++group) {
      load_row(left[group], stage.blocks[warp / 2], group, lane);
      load_row(right[group], stage.blocks[2 + warp % 2], group, lane);
    }
    align_lanes();  // Keeps the loads together here, where the compiler would wait for each among the products.
    FRINGEKIT_UNROLL
    for (int group = 0; group < groups; ++group) {
      Real* const row = left[group];
      for (int k = 0; k < 2 / Order; ++k) brightness[k].apply_to_row(row + 2 * k);
      a[group] = {{Part::left(row[0]), Part::left(row[2])}};
      b[group] = {{Part::left(row[1]), Part::left(row[3])}};
    }
    FRINGEKIT_UNROLL
    for (int n = 0; n < groups; ++n) {
      const Real* const row = right[n];
      const Operand c{{Part::right(row[0]), Part::right(row[2])}}, d{{Part::right(row[1]), Part::right(row[3])}};
      FRINGEKIT_UNROLL
      for (int m = 0; m < groups / 2; ++m) {
        auto& [real, imag] = sums.at[m][n];
        add_mma(real, a[2 * m], a[2 * m + 1], c);
        add_mma(imag, b[2 * m], b[2 * m + 1], c);
        add_mma(real, b[2 * m], b[2 * m + 1], d);
        add_mma(imag, a[2 * m], a[2 * m + 1], Operand{{-d.at[0], -d.at[1]}});
      }
    }
  }

  /// Element 2 h + e of result (m, n) belongs to this lane's row of group 2 m + h, and to its e-th row of group n.
  FRINGEKIT_MMA_FUNCTION void store(const Sums& sums, int part, int first_p, int first_q) const {
    constexpr int side = groups / Order;
    FRINGEKIT_UNROLL
    for (int baseline = 0; baseline < side * side * 2; ++baseline) {
      const int e = baseline % 2, nth_q = baseline / 2 % side, nth_p = baseline / 2 / side;
      const int p = first_p + 8 * nth_p, q = first_q + 8 * nth_q + e;
      Matrix<Real, Order> sum;
      FRINGEKIT_UNROLL
      for (int k = 0; k < sum.size; ++k) {
        const int group_p = Order * nth_p + k / 2 / Order, group_q = Order * nth_q + k / 2 % Order;
        sum[k] = sums.at[group_p / 2][group_q][k % 2][group_p % 2 * 2 + e];
      }
      if (p < q && q < pass_.stations) store_part<Order>(pass_, part, baseline_index(p, q, pass_.stations), sum, true);
    }
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_on_tensor_cores(const Exec& exec, const Pass<Real>& pass) {
  return pass.order == 1 ? TensorSum<Real, 1>::launch(exec, pass) : TensorSum<Real, 2>::launch(exec, pass);
}

template PartCounts sum_on_tensor_cores(const DeviceExec&, const Pass<float>&);
template PartCounts sum_on_tensor_cores(const DeviceExec&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
