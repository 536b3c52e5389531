// The tiled correlator for 2 x 2 terms with Gaussians or smearing, on matrix units.

#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "correlate/team_tile.hpp"
#include "correlate/tensor_products.hpp"

namespace fringekit::detail {
namespace {

/// The largest block of baselines that a thread's registers hold; chosen on an H100.
template <class Real>
using TensorTileShape =
    std::conditional_t<is_single<Real>, TileShape<32, 8, 8, 4, 4, true>, TileShape<32, 16, 8, 4, 2, true>>;

/// Steps through a chunk's sources in scratch, at one thread's first operands.
template <class Real>
struct AddTensorProducts {
  using Shape = TensorTileShape<Real>;
  using Sums = Matrix<Real, 2>[Shape::rows * Shape::columns];

  /// The lines of one feed and of one source. Their extra places put a chunk's sources in different banks.
  static constexpr int left_line = 4 * Shape::tile + 1, right_line = 8 * (Shape::tile + 1);

  const MmaRows<Real>* left;
  const Real* right;

  template <class Block, class WithFactor>
  FRINGEKIT_MMA_FUNCTION void operator()(Sums& sums, const Block& /*block*/, const WithFactor& with_factor) {
    add_tensor_products<Block>(
        sums, [&](int row, int feed) { return left[feed * left_line + row * 4 * Shape::threads_p]; },
        [&](int column) { return MmaOperand<Real>::right(right[8 * Shape::threads_q * column]); }, with_factor);
    left += 2 * left_line;
    right += right_line;
  }
};

template <class Terms>
class TensorTileSum {
  using Real = typename Terms::Real;
  using Shape = TensorTileShape<Real>;
  using AddProducts = AddTensorProducts<Real>;
  using Staged = StagedSource<Terms, Shape, Terms::envelope>;
  using Tile = TeamTile<Staged>;

  static constexpr int chunk = Shape::chunk;

  /// A thread copies one feed of one source, which is a row of its Jones matrix, for `slots` stations on each side.
  static constexpr int feeds_in_chunk = 2 * chunk, stations_at_once = Shape::threads / feeds_in_chunk;
  static constexpr int slots = Shape::tile / stations_at_once;
  static constexpr int piece_size = 16 / sizeof(Real), pieces = 4 / piece_size;
  using Piece = Packed<Real, piece_size>;

 public:
  static constexpr int threads = Shape::threads;
  static constexpr int resident = Shape::resident;

  /// The next chunk is copied while this one is summed.
  struct Scratch {
    typename Tile::Scratch tile;
    MmaRows<Real> left[feeds_in_chunk][AddProducts::left_line];
    alignas(16) Real right[2][chunk][AddProducts::right_line];
    Piece next_left[slots][pieces][threads];
    const Complex<Real>* jones[2 * Shape::tile];  ///< Of the stations p, and then q.
    SourceRecord next_records[chunk];
    Packed<Real, 4> next_stokes[chunk];
  };

  static PartCounts launch(const DeviceExec& exec, const Pass<Real>& pass) {
    const TileSchedule schedule = Tile::schedule(exec, pass, 1);
    launch_early("fringekit::Correlator::sum_by_tile", exec, schedule.teams(), TensorTileSum(pass, schedule));
    return schedule.counts();
  }

  FRINGEKIT_MMA_FUNCTION void operator()(const BlockTeam& team, Scratch& scratch) const {
    const TileJob job = schedule_.job(team.league_rank());
    const int thread = team.team_rank();
    Tile tile(pass_, job, thread, scratch.tile);
    const int rank = (thread < Shape::tile ? job.first_p : job.first_q) + thread % Shape::tile;
    const int station = pass_.records.ranks[math::min(rank, pass_.stations - 1)].index;
    tile.load_places();
    if (thread < 2 * Shape::tile) scratch.jones[thread] = jones_address<2>(pass_, station, 0);
    team.team_barrier();
    int buffer = 0;  // That the last copies went to.
    start_copies(scratch, buffer, job.sources, thread);
    tile.sum([&](int first) FRINGEKIT_INLINED {
      await_copies<0>();
      team.team_barrier();
      stage(scratch, tile, thread);
      team.team_barrier();
      const StationPair place = Shape::place(thread);
      const AddProducts add{scratch.left[0] + 4 * place.p + thread % 4,
                            scratch.right[buffer][0] + 8 * (place.q - thread % 4) + thread % 32};
      buffer ^= 1;
      start_copies(scratch, buffer, {first + chunk, job.sources.end}, thread);
      return add;
    });
  }

 private:
  TensorTileSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  FRINGEKIT_MMA_FUNCTION static int own_station(int thread, int slot) {
    return slot * stations_at_once + thread / feeds_in_chunk;
  }

  /// Of the first chunk of `sources`. Places past the last source repeat it.
  FRINGEKIT_MMA_FUNCTION void start_copies(Scratch& scratch, int buffer, SourceRange sources, int thread) const {
    if (sources.begin >= sources.end) return;
    const int nth = thread / 2 % chunk, feed = thread % 2, source = math::min(sources.begin + nth, sources.end - 1);
    const Piece* rows[2 * slots];
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < 2 * slots; ++slot) {
      rows[slot] = reinterpret_cast<const Piece*>(scratch.jones[own_station(thread, slot)] + (4 * source + 2 * feed));
    }
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      auto* const right =
          reinterpret_cast<Piece*>(scratch.right[buffer][nth] + 8 * own_station(thread, slot) + 4 * feed);
      for (int piece = 0; piece < pieces; ++piece) {
        start_copy(scratch.next_left[slot][piece][thread], rows[slot] + piece);
        start_copy(right[piece], rows[slots + slot] + piece);
      }
    }
    if (const int word = thread / feeds_in_chunk * 2 + feed; word < 4) {
      using Word = Packed<double, 2>;
      static_assert(sizeof(SourceRecord) == 4 * sizeof(Word));
      start_copy(scratch.next_stokes[nth].at[word], pass_.stokes + 4 * source + word);
      start_copy(reinterpret_cast<Word*>(scratch.next_records + nth)[word],
                 reinterpret_cast<const Word*>(pass_.records.sources + source) + word);
    }
    end_batch_of_copies();
  }

  FRINGEKIT_MMA_FUNCTION static void stage(Scratch& scratch, const Tile& tile, int thread) {
    const SourceRecord record = scratch.next_records[thread % chunk];
    const auto stokes = scratch.next_stokes[thread / 2 % chunk];
    Real rows[slots][4];
    FRINGEKIT_UNROLL
    for (int k = 0; k < slots * pieces; ++k) {
      const Piece piece = scratch.next_left[k / pieces][k % pieces][thread];
      for (int n = 0; n < piece_size; ++n) rows[k / pieces][k % pieces * piece_size + n] = piece.at[n];
    }
    const auto brightness = Brightness<Real, 2>::of(stokes.at);
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      brightness.apply_to_row(rows[slot]);
      put_left_row(scratch.left[thread % feeds_in_chunk] + 4 * own_station(thread, slot), rows[slot]);
    }
    Real terms[2 * Tile::slots][Terms::plain_size];
    tile.stage(terms, record, [&](Staged& staged) FRINGEKIT_INLINED {
      FRINGEKIT_UNROLL
      for (int slot = 0; slot < 2 * Tile::slots; ++slot) staged.put(tile.position(slot), terms[slot]);
    });
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_by_tile_on_tensor_cores(const Exec& exec, const Pass<Real>& pass) {
  return with_shaped_terms<2>(pass, [&](auto terms) { return TensorTileSum<decltype(terms)>::launch(exec, pass); });
}

template PartCounts sum_by_tile_on_tensor_cores(const DeviceExec&, const Pass<float>&);
template PartCounts sum_by_tile_on_tensor_cores(const DeviceExec&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
