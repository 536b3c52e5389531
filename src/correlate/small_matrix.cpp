// 2 x 2 terms with Gaussians or smearing, for a small array. Each warp sums one group's strip of baselines.
//
// The last four warps stage the next chunk of sources while this one is summed. In double there are no registers for
// warps that do only that, so it falls to those with the shorter strips.

#include "correlate/small_array.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "correlate/small_array_blocks.hpp"
#include "correlate/team_records.hpp"
#include "correlate/tensor_products.hpp"

namespace fringekit::detail {
namespace {

constexpr int lanes = 32;
constexpr int most_groups = most_small_stations(2) / 8;
constexpr int shortest_strip = fewest_small_stations(2) / 16 + 1, longest_strip = most_groups / 2 + 1;

/// One source's terms for a group. The extra places spread stores over the banks.
template <class Terms>
struct alignas(16) StagedGroup {
  using Real = typename Terms::Real;

  MmaRows<Real> left[2][lanes];                      ///< By feed.
  alignas(16) MmaOperand<Real> right[2][lanes + 8];  ///< For the even stations, and the odd ones.
  alignas(16) Real fields[Terms::size - Terms::envelope][8];
  char padding[16];
};

/// One station's terms in a group, to be indexed by their fields.
template <class Terms>
struct StationFields {
  StagedGroup<Terms>& group;
  unsigned station;

  FRINGEKIT_MMA_FUNCTION auto& operator[](int field) const { return group.fields[field - Terms::envelope][station]; }
};

/// A lane's baselines in a strip of `Length` groups, as a `Block` of `StationTerms`. Lane 4g + t has those from station
/// g of the first group to stations 2t and 2t + 1 of each.
template <class Terms, int Length>
struct StripBlock {
  static constexpr int rows = 1, size = 2 * Length, columns = size;

  const StagedGroup<Terms>* source;
  const int (&offsets)[longest_strip];  ///< In bytes.
  int lane;

  KOKKOS_FUNCTION static constexpr bool has(int /*k*/) { return true; }

  template <class Body>
  FRINGEKIT_MMA_FUNCTION static void each(const Body& body) {
    FRINGEKIT_UNROLL
    for (int k = 0; k < size; ++k) body(k);
  }

  FRINGEKIT_MMA_FUNCTION const StagedGroup<Terms>& group(int nth) const {
    return *reinterpret_cast<const StagedGroup<Terms>*>(reinterpret_cast<const char*>(source) + offsets[nth]);
  }

  FRINGEKIT_MMA_FUNCTION auto differences(int field) const {
    return [this, line = field - Terms::envelope](int k) FRINGEKIT_INLINED {
      const auto pair = reinterpret_cast<const Packed<typename Terms::Real, 2>*>(group(k / 2).fields[line])[lane % 4];
      return group(0).fields[line][lane / 4] - pair.at[k % 2];
    };
  }
};

template <class Terms>
class SmallMatrixSum {
  using Real = typename Terms::Real;
  using Group = StagedGroup<Terms>;
  using Sums = Matrix<Real, 2>[2 * longest_strip];

  static constexpr int warps = most_groups + (is_single<Real> ? 4 : 0);

  /// Sources that are staged at a time.
  static constexpr int chunk = 4;
  using StagedChunk = Group[most_groups][chunk];

  /// Each has one feed of one source, which is a row of its Jones matrix, for `slots` stations.
  static constexpr int stagers = 4 * lanes;
  static constexpr int slots = 16 * most_groups * chunk / stagers;
  static constexpr int piece_size = 16 / sizeof(Real), pieces = 4 / piece_size;
  using Piece = Packed<Real, piece_size>;

 public:
  static constexpr int threads = warps * lanes;
  static constexpr int resident = 1;

  struct Working {
    StagedChunk staged[2];
    Piece next[slots][pieces][stagers];  ///< Of the chunk after those, being copied.
    SourceForm forms[2][chunk + 1];
    TeamRecords<Terms> records;
    Halver<Terms, 8> halver;
  };

  union Scratch {
    Working working;
    Packed<Real, 2> sums[most_groups][2 * longest_strip][4][lanes + 2];  ///< At the end.
  };

  static PartCounts launch(const DeviceExec& exec, const Pass<Real>& pass, const PassGeometry& geometry) {
    const SmallMatrixSum kernel(pass, geometry, small_array_parts(pass, multiprocessors(exec)));
    launch_early("fringekit::Correlator::sum_small_array", exec, kernel.parts_, kernel);
    return PartCounts::all(kernel.parts_);
  }

  FRINGEKIT_MMA_FUNCTION void operator()(const BlockTeam& team, Scratch& scratch) const {
    Working& working = scratch.working;
    const int thread = team.team_rank(), lane = thread % lanes, warp = from_lane(thread / lanes, 0);
    const int stager = thread - (threads - stagers);
    const bool stages = warp >= warps - stagers / lanes;
    const SourceRange sources = part_range(pass_.sources, team.league_rank(), parts_, 1);
    working.halver.template fill<threads>(thread);
    await_previous_kernel();
    let_next_kernel_start();
    if (stages) start_copies(working, sources, stager);
    working.records.fill(pass_, geometry_, sources, thread, threads);

    // The shuffle keeps a compiler from working them out again for each source, and the mask shows their alignment.
    int offsets[longest_strip];
    for (int nth = 0; nth < longest_strip; ++nth)
      offsets[nth] = from_lane<int>(ring_.after(warp, nth) * chunk * sizeof(Group), 0) & ~15;
    const int count = sources.end - sources.begin;
    Sums sums;
    for (int first = -chunk; first < count; first += chunk) {
      team.team_barrier();
      if (stages && first + chunk < count) {
        stage(working, first + chunk, count, stager);
        start_copies(working, {sources.begin + first + 2 * chunk, sources.end}, stager);
      }
      if (first < 0 || warp >= ring_.groups) continue;
      add_sources(sums, working, first / chunk % 2, offsets, ring_.strip_length(warp), math::min(chunk, count - first),
                  lane);
    }
    team.team_barrier();
    FRINGEKIT_UNROLL
    for (int k = 0; k < 8 * longest_strip && warp < most_groups; ++k) {
      scratch.sums[warp][k / 4][k % 4][lane] = {{sums[k / 4][k % 4 * 2], sums[k / 4][k % 4 * 2 + 1]}};
    }
    team.team_barrier();
    store(scratch, team.league_rank(), warp, lane);
  }

 private:
  SmallMatrixSum(const Pass<Real>& pass, const PassGeometry& geometry, int parts)
      : pass_(pass), geometry_(geometry), ring_{(pass.stations + 7) / 8}, parts_(parts) {}

  /// Neighbours have the chunk's sources, and then two stations, and then their feeds.
  FRINGEKIT_MMA_FUNCTION static int own_feed(unsigned stager) { return stager / (2 * chunk) % 2; }

  FRINGEKIT_MMA_FUNCTION static unsigned own_station(unsigned stager, int slot) {
    return slot * (stagers / (2 * chunk)) + stager / (4 * chunk) * 2 + stager / chunk % 2;
  }

  /// Of the first chunk of `sources`. Places past the last station repeat it, and their sums are dropped.
  FRINGEKIT_MMA_FUNCTION void start_copies(Working& working, SourceRange sources, unsigned stager) const {
    const int source = sources.begin + stager % chunk;
    if (source >= sources.end) return;
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      const int station = math::min<int>(own_station(stager, slot), pass_.stations - 1);
      const auto* const row =
          reinterpret_cast<const Piece*>(jones_address<2>(pass_, station, source) + 2 * own_feed(stager));
      for (int piece = 0; piece < pieces; ++piece) start_copy(working.next[slot][piece][stager], row + piece);
    }
    end_batch_of_copies();
  }

  FRINGEKIT_MMA_FUNCTION void stage(Working& working, unsigned first, int count, unsigned stager) const {
    const int nth = stager % chunk, buffer = first / chunk % 2, feed = own_feed(stager);
    if (static_cast<int>(first) + nth >= count) return;
    StagedChunk& staged = working.staged[buffer];
    const auto [record, stokes] = working.records.source(first + nth);
    await_copies<0>();
    Real rows[slots][4];
    FRINGEKIT_UNROLL
    for (int k = 0; k < slots * pieces; ++k) {
      const Piece piece = working.next[k / pieces][k % pieces][stager];
      for (int n = 0; n < piece_size; ++n) rows[k / pieces][k % pieces * piece_size + n] = piece.at[n];
    }
    const unsigned own = own_station(stager, 0) % 8;
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      using Operand = MmaOperand<Real>;
      Group& group = staged[own_station(stager, 0) / 8 + own_station(0, slot) / 8][nth];
      auto* const right = reinterpret_cast<Packed<Operand, 2>*>(group.right[own % 2]) + own / 2 * 4 + 2 * feed;
      for (int k = 0; k < 2; ++k)
        right[k] = {{Operand::right(rows[slot][2 * k]), Operand::right(rows[slot][2 * k + 1])}};
      Brightness<Real, 2>::of(stokes).apply_to_row(rows[slot]);
      put_left_row(group.left[feed] + 4 * own, rows[slot]);
    }

    const SourceForm form = working.records.form_of(record);
    if (stager < chunk) working.forms[buffer][nth] = form;
    const auto put_geometry = [&](auto remainders) FRINGEKIT_INLINED {
      FRINGEKIT_UNROLL
      for (unsigned first_station = 0; first_station < 8 * most_groups; first_station += stagers / chunk) {
        const int station = math::min<int>(first_station + stager / chunk, pass_.stations - 1);
        const StationRecord place = working.records.station(station);
        const StationFields<Terms> fields{staged[first_station / 8 + stager / chunk / 8][nth], stager / chunk % 8};
        Terms::template set_geometry<decltype(remainders)::value>(fields, place, record, form,
                                                                  pass_.fractional_bandwidth);
      }
    };
    put_geometry(std::false_type{});
    if (Terms::needs_remainders(form)) put_geometry(std::true_type{});
  }

  template <int Length = longest_strip>
  FRINGEKIT_MMA_FUNCTION void add_sources(Sums& sums, const Working& working, int buffer,
                                          const int (&offsets)[longest_strip], int length, int count, int lane) const {
    if constexpr (Length > shortest_strip) {
      if (length < Length) return add_sources<Length - 1>(sums, working, buffer, offsets, length, count, lane);
    }
    using Block = StripBlock<Terms, Length>;
    SourceForm next_form = working.forms[buffer][0];
    FRINGEKIT_NO_UNROLL
    for (int nth = 0; nth < count; ++nth) {
      const SourceForm form = from_lane(next_form, 0);
      next_form = working.forms[buffer][nth + 1];
      const Block block{working.staged[buffer][0] + nth, offsets, lane};
      add_tensor_products<Block>(
          sums, [&](int /*row*/, int feed) { return block.group(0).left[feed][lane]; },
          [&](int k) { return block.group(k / 2).right[k % 2][lane]; },
          [&](const auto& use) FRINGEKIT_INLINED {
            Terms::template with_factor<true>(form, block, working.halver.for_lane(lane), use);
          });
    }
  }

  /// A warp takes the baselines between two groups at a time, and stores a station's row of them in one piece.
  FRINGEKIT_MMA_FUNCTION void store(const Scratch& scratch, int part, int warp, int lane) const {
    auto* const targets = reinterpret_cast<Packed<Real, 2>*>(pass_.parts + 4 * part * pass_.pairs) + lane % 4;
    const int column = lane / 4;
    FRINGEKIT_NO_UNROLL
    for (int square = warp; square < longest_strip * ring_.groups; square += warps) {
      const int group = square / longest_strip, nth = square % longest_strip, other = ring_.after(group, nth);
      if (nth >= ring_.strip_length(group)) continue;
      // The other order of the stations has the conjugate transpose.
      const bool mirrored = other < group;
      const int corner = mirrored ? transposed(lane % 4) : lane % 4;
      FRINGEKIT_UNROLL
      for (int row = 0; row < 8; ++row) {
        const int p = mirrored ? 8 * other + column : 8 * group + row;
        const int q = mirrored ? 8 * group + row : 8 * other + column;
        auto sum = scratch.sums[group][2 * nth + column % 2][corner][4 * row + column / 2];
        if (mirrored) sum.at[1] = -sum.at[1];
        const int baseline = baselines_before(p, pass_.stations) + q;
        if (p < q && q < pass_.stations) targets[4 * baseline] = sum;
      }
    }
  }

  Pass<Real> pass_;
  PassGeometry geometry_;
  GroupRing ring_;
  int parts_;
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_small_matrix_array(const Exec& exec, const Pass<Real>& pass, const PassGeometry& geometry) {
  return with_shaped_terms<2>(
      pass, [&](auto terms) { return SmallMatrixSum<decltype(terms)>::launch(exec, pass, geometry); });
}

template PartCounts sum_small_matrix_array(const DeviceExec&, const Pass<float>&, const PassGeometry&);
template PartCounts sum_small_matrix_array(const DeviceExec&, const Pass<double>&, const PassGeometry&);

}  // namespace fringekit::detail

#endif
