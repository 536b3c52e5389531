// Points without smearing are the Hermitian product V = (J B) J^H, with a row for each station and feed. Its real part
// is symmetric and its imaginary part antisymmetric, so their sum holds both, and that is one real product:
//
//     (a + ib) (c - id) has Re + Im = (a + b) c + (b - a) d.
//
// Its whole square is the work of V's triangle, with no diagonal to treat apart. `add_parts` separates the two again.
//
// Rows come in panels of 16. In a step a lane holds four numbers of each of two rows: one source's row of a matrix, or
// two sources' scalars. A warp keeps its own left panels in registers, and the team shares the right ones in scratch.

#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "core/group_mma.hpp"
#include "core/teams.hpp"
#include "correlate/square_cut.hpp"

namespace fringekit::detail {
namespace {

template <class Real, int Order, bool WholeSquare, int RightPanels = SquareCut<Real>::most_right_panels>
class TensorSum {
  using Cut = SquareCut<Real>;
  static constexpr int lanes = 32, warps = Cut::warps, panel_rows = Cut::panel_rows, left = Cut::left_panels;
  static constexpr int step = 8 / Order;
  static constexpr int prefetched_steps = 4;
  static constexpr int team_rows = warps * left * panel_rows;

  /// A lane's four numbers move as one piece if they are adjacent and fit 16 bytes.
  static constexpr int pieces = Order == 2 && is_single<Real> ? 1 : 2;
  using Operand = MmaOperand<Real>;
  using Piece = Packed<Real, 4 / pieces>;

  struct Row {
    Real at[4];
  };

  /// A lane's share of a step, as it lies in memory.
  struct Loaded {
    Row left_rows[2 * left];
    Row right_rows[2];
    Real stokes[2 / Order][Order * Order];
  };

  /// Hopper's warp-group products are the faster in single precision, but have a fixed width.
  static constexpr bool by_groups = has_group_products && is_single<Real> && RightPanels == Cut::most_right_panels;

  // Both go by the half of the panel, and then of the step.
  using StagedPanel = std::conditional_t<by_groups, GroupColumns, MmaColumns<Real>>[2][2];
  struct LeftPanel {
    MmaOperands<Real, 2> rows[2][2];
  };

  /// A lane's results for 16 x 8 rows are the columns 2t and 2t + 1 of its two rows.
  using PanelSums = Real[2 * RightPanels][4];
  using Sums = PanelSums[left];

  /// The extra places put neighbouring rows in different banks.
  using ResultRow = Real[RightPanels * panel_rows + 8];

 public:
  static constexpr int threads = lanes * warps;
  static constexpr int resident = 1;

  struct Scratch {
    StagedPanel staged[2][WholeSquare ? warps * left : warps];
    ResultRow results[team_rows];
    const Complex<Real>* left_rows[team_rows];
    const Complex<Real>* right_rows[RightPanels * panel_rows];
  };

  static PartCounts launch(const DeviceExec& exec, const Pass<Real>& pass, const Cut& cut) {
    if constexpr (RightPanels > Cut::fewest_right_panels(WholeSquare)) {
      using Narrower = TensorSum<Real, Order, WholeSquare, RightPanels - 1>;
      if (cut.right_panels < RightPanels) return Narrower::launch(exec, pass, cut);
    }
    launch_early("fringekit::Correlator::sum_on_tensor_cores", exec, cut.tiles * cut.parts, TensorSum(pass, cut));
    PartCounts counts = PartCounts::all(cut.parts);
    counts.real_squares = true;
    return counts;
  }

  FRINGEKIT_MMA_FUNCTION void operator()(const BlockTeam& team, Scratch& scratch) const {
    const int thread = team.team_rank(), lane = thread % lanes, warp = from_lane(thread / lanes, 0);
    const int tile = team.league_rank() % cut_.tiles, part = team.league_rank() / cut_.tiles;
    const int crew_warps = warps / cut_.crews, crew = warp / crew_warps;
    const int first_left = tile / cut_.tiles_across * crew_warps * left * panel_rows;
    const int first_right = tile % cut_.tiles_across * RightPanels * panel_rows;
    const int own_left = warp % crew_warps * left * panel_rows;
    if (thread < team_rows) scratch.left_rows[thread] = row_address(first_left + thread);
    if (thread < RightPanels * panel_rows) scratch.right_rows[thread] = row_address(first_right + thread);
    const SourceRange sources = part_range(pass_.sources, part, cut_.parts, step);
    const int stride = step * cut_.crews;
    // The units round their sums towards zero, which in float would shrink the result over more than a few steps.
    const int stretch = is_single<Real> ? 8 * stride : pass_.sources;
    await_previous_kernel();
    let_next_kernel_start();
    team.team_barrier();

    Loaded next = load(scratch, sources, own_left, crew, warp, lane);
    FRINGEKIT_UNROLL
    for (int ahead = 1; WholeSquare && ahead < prefetched_steps; ++ahead) {
      prefetch_right(scratch, {sources.begin + ahead * stride, sources.end}, thread);
    }
    int buffer = 0;
    for (int start = sources.begin; start < sources.end; start += stretch) {
      Sums sums = {};
      FRINGEKIT_NO_UNROLL
      for (int first = start; first < math::min(start + stretch, sources.end); first += stride, buffer ^= 1) {
        const Loaded loaded = next;
        stage_right(loaded, scratch.staged[buffer], warp, lane);
        const auto load_next = [&]() FRINGEKIT_INLINED {
          next = load(scratch, {first + stride, sources.end}, own_left, crew, warp, lane);
          prefetch_right(scratch, {first + prefetched_steps * stride, sources.end}, thread);
        };
        add_step(team, sums, loaded, scratch.staged[buffer] + crew * (WholeSquare ? crew_warps * left : RightPanels),
                 load_next);
      }
      FRINGEKIT_UNROLL
      for (int m = 0; m < left; ++m) {
        // The first panel's products have ended already.
        if constexpr (by_groups) {
          if (m == 1) await_group_products<0>(sums[m]);
        }
        ResultRow* const results = scratch.results + (warp * left + m) * panel_rows;
        !is_single<Real> || start == sources.begin ? put<false>(sums[m], results, lane)
                                                   : put<true>(sums[m], results, lane);
      }
      if (!is_single<Real>) break;  // Tells the compiler that there is one stretch.
    }
    team.team_barrier();
    store(scratch, part, {first_left / Order, first_right / Order}, warp, lane);
  }

 private:
  TensorSum(const Pass<Real>& pass, const Cut& cut) : pass_(pass), cut_(cut) {}

  /// Places past the last station repeat it, and their sums are dropped.
  FRINGEKIT_MMA_FUNCTION const Complex<Real>* row_address(int row) const {
    return jones_address<Order>(pass_, math::min(row / Order, pass_.stations - 1), 0) + row % Order * Order;
  }

  /// The lane's `nth` source in a crew's step.
  FRINGEKIT_MMA_FUNCTION static int own_source(SourceRange sources, int crew, int lane, int nth) {
    return sources.begin + crew * step + lane % 4 + 4 * nth;
  }

  FRINGEKIT_MMA_FUNCTION static Row load_row(const Complex<Real>* row, SourceRange sources, int crew, int lane) {
    Row values;
    FRINGEKIT_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      const int source = math::min(own_source(sources, crew, lane, Order == 1 ? piece : 0), sources.end - 1);
      const Piece loaded =
          *in_device_memory(reinterpret_cast<const Piece*>(row + source * Order * Order + (Order == 1 ? 0 : piece)));
      for (int k = 0; k < 4 / pieces; ++k) values.at[2 * piece + k] = loaded.at[k];
    }
    return values;
  }

  /// Of the first step that each crew has in `sources`. Places past the last source repeat it, without its flux.
  FRINGEKIT_MMA_FUNCTION Loaded load(const Scratch& scratch, SourceRange sources, int own_left, int crew, int warp,
                                     int lane) const {
    Loaded next;
    FRINGEKIT_UNROLL
    for (int k = 0; k < 2 * left; ++k) {
      next.left_rows[k] = load_row(scratch.left_rows[own_left + 8 * k + lane / 4], sources, crew, lane);
    }
    FRINGEKIT_UNROLL
    for (int k = 0; !WholeSquare && k < 2; ++k) {
      next.right_rows[k] = load_row(scratch.right_rows[warp % RightPanels * panel_rows + 8 * k + lane / 4], sources,
                                    math::min(warp / RightPanels, cut_.crews - 1), lane);
    }
    FRINGEKIT_UNROLL
    for (int nth = 0; nth < 2 / Order; ++nth) {
      const int source = own_source(sources, crew, lane, nth);
      for (int k = 0; k < Order * Order; ++k) {
        next.stokes[nth][k] = source < sources.end ? pass_.stokes[4 * source + k] : 0;
      }
    }
    return next;
  }

  /// Teams that share a step run together, so without this each would wait for the device's memory. In double a step is
  /// long enough to hide that.
  FRINGEKIT_MMA_FUNCTION void prefetch_right(const Scratch& scratch, SourceRange sources, int thread) const {
    constexpr int rows = RightPanels * panel_rows;
    const int source = sources.begin + thread / rows * step + thread % Order * (step / Order);
    if (!is_single<Real> || thread >= rows * cut_.crews || source >= sources.end) return;
    prefetch_to_l2(scratch.right_rows[thread % rows] + source * Order * Order);
  }

  FRINGEKIT_MMA_FUNCTION static void stage_right(const Loaded& loaded, StagedPanel* staged, int warp, int lane) {
    constexpr int panels = WholeSquare ? left : 1;
    FRINGEKIT_UNROLL
    for (int k = 0; k < 4 * panels; ++k) {
      const Real* const pair = (WholeSquare ? loaded.left_rows[k / 2] : loaded.right_rows[k / 2]).at + k % 2 * 2;
      staged[warp * panels + k / 4][k / 2 % 2][k % 2].put(lane, {{Operand::right(pair[0]), Operand::right(pair[1])}});
    }
  }

  FRINGEKIT_MMA_FUNCTION static LeftPanel left_panel(const Loaded& loaded, int nth) {
    LeftPanel panel;
    FRINGEKIT_UNROLL
    for (int k = 0; k < 2; ++k) {
      Row row = loaded.left_rows[2 * nth + k];
      for (int n = 0; n < 2 / Order; ++n) Brightness<Real, Order>::of(loaded.stokes[n]).apply_to_row(row.at + 2 * n);
      for (int half = 0; half < 2; ++half) {
        const Real a = row.at[2 * half], b = row.at[2 * half + 1];
        panel.rows[k][half] = {{Operand::left(a + b), Operand::left(b - a)}};
      }
    }
    return panel;
  }

  /// Waits for the team to stage the right panels.
  template <class LoadNext>
  FRINGEKIT_MMA_FUNCTION static void add_step(const BlockTeam& team, Sums& sums, const Loaded& loaded,
                                              const StagedPanel* right, const LoadNext& load_next) {
    if constexpr (by_groups) {
      // Each panel is made ready while the units work on the other.
      const auto start = [&](int nth, const LeftPanel& panel) FRINGEKIT_INLINED {
        begin_group_products();
        FRINGEKIT_UNROLL
        for (int half = 0; half < 2; ++half) {
          start_group_product(sums[nth], panel.rows[0][half], panel.rows[1][half], right[0][0][half],
                              sizeof(right[0][0]));
        }
        end_group_products();
      };
      const LeftPanel first = left_panel(loaded, 0);
      publish_to_matrix_units();
      load_next();
      await_group_products<0>(sums);
      team.team_barrier();
      start(0, first);
      start(1, left_panel(loaded, 1));
      await_group_products<1>(sums[0]);
    } else {
      LeftPanel panels[left];
      for (int m = 0; m < left; ++m) panels[m] = left_panel(loaded, m);
      team.team_barrier();
      FRINGEKIT_UNROLL
      for (int k = 0; k < 4 * RightPanels; ++k) {
        if (k == RightPanels / 2) {
          load_next();  // Any earlier, it would hold up the first columns.
          // This keeps a compiler from putting the loads off. With right rows too, it would run out of registers.
          if (WholeSquare) align_lanes();
        }
        const int n = k % (2 * RightPanels), half = k / (2 * RightPanels);
        const auto columns = right[n / 2][n % 2][half].get(team.team_rank() % lanes);
        for (int m = 0; m < left; ++m) add_mma(sums[m][n], panels[m].rows[0][half], panels[m].rows[1][half], columns);
      }
    }
  }

  /// Starts the results with `sums`, or adds to them.
  template <bool Add>
  FRINGEKIT_MMA_FUNCTION static void put(const PanelSums& sums, ResultRow* rows, int lane) {
    FRINGEKIT_UNROLL
    for (int k = 0; k < 2; ++k) {
      FRINGEKIT_UNROLL
      for (int n = 0; n < 2 * RightPanels; ++n) {
        auto& target = reinterpret_cast<Packed<Real, 2>*>(rows[8 * k + lane / 4])[4 * n + lane % 4];
        const Real* const pair = sums[n] + 2 * k;
        target = Add ? Packed<Real, 2>{{target.at[0] + pair[0], target.at[1] + pair[1]}}
                     : Packed<Real, 2>{{pair[0], pair[1]}};
      }
    }
  }

  /// Adds up the crews' results. A warp takes a patch of four stations p at a time, so that its stores are in runs on
  /// either side of the diagonal. A lane stores a pair's whole matrix if that fits 16 bytes, and otherwise a row.
  FRINGEKIT_MMA_FUNCTION void store(const Scratch& scratch, int part, StationPair corner, int warp, int lane) const {
    constexpr int word_rows = is_single<Real> ? Order : 1, words = Order / word_rows;
    constexpr int patch_width = 8 / words, patches = RightPanels * panel_rows / Order / patch_width;
    using Word = Packed<Real, word_rows * Order>;
    Word* const targets = reinterpret_cast<Word*>(pass_.parts) + 2 * part * pass_.pairs * words + lane % words;
    const int crew_rows = team_rows / cut_.crews, nth_q = lane % 8 / words;
    FRINGEKIT_NO_UNROLL
    for (int nth_p = 4 * warp + lane / 8; nth_p < crew_rows / Order; nth_p += 4 * warps) {
      Word sums[patches] = {};
      FRINGEKIT_NO_UNROLL
      for (int row = nth_p * Order + lane % words; row < team_rows; row += crew_rows) {
        FRINGEKIT_UNROLL
        for (int k = 0; k < patches * word_rows; ++k) {
          const auto* const line = reinterpret_cast<const Packed<Real, Order>*>(scratch.results[row + k % word_rows]);
          const auto terms = line[k / word_rows * patch_width + nth_q];
          for (int j = 0; j < Order; ++j) sums[k / word_rows].at[k % word_rows * Order + j] += terms.at[j];
        }
      }
      const int p = corner.p + nth_p;
      FRINGEKIT_UNROLL
      for (int k = 0; k < patches; ++k) {
        const int q = corner.q + patch_width * k + nth_q;
        if (p == q || math::max(p, q) >= pass_.stations) continue;
        const int baseline = baselines_before(math::min(p, q), pass_.stations) + math::max(p, q);
        targets[(baseline + (p < q ? 0 : pass_.pairs)) * words] = sums[k];
      }
    }
  }

  Pass<Real> pass_;
  Cut cut_;
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_on_tensor_cores(const Exec& exec, const Pass<Real>& pass) {
  const SquareCut<Real> cut(pass, multiprocessors(exec), builds_group_products && is_single<Real>);
  if (cut.tiles == 1) {
    return pass.order == 1 ? TensorSum<Real, 1, true>::launch(exec, pass, cut)
                           : TensorSum<Real, 2, true>::launch(exec, pass, cut);
  }
  return pass.order == 1 ? TensorSum<Real, 1, false>::launch(exec, pass, cut)
                         : TensorSum<Real, 2, false>::launch(exec, pass, cut);
}

template PartCounts sum_on_tensor_cores(const DeviceExec&, const Pass<float>&);
template PartCounts sum_on_tensor_cores(const DeviceExec&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
