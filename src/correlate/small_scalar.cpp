// Scalar terms with Gaussians or smearing, for a small array. Each thread sums a staircase of baselines.

#include "correlate/small_array.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "correlate/small_array_blocks.hpp"
#include "correlate/team_records.hpp"

namespace fringekit::detail {
namespace {

/// One source's terms for half a group. Its size is an odd number of 16 bytes, which spreads loads over the banks.
template <class Terms>
struct alignas(16) StagedHalf {
  using Real = typename Terms::Real;

  alignas(16) Real left[4][2];  ///< Times the flux.
  alignas(16) Real right[4][2];
  alignas(16) Real fields[Terms::size - Terms::envelope][4];
  char padding[16];
};

/// The `Block` of `StationTerms`, for a staircase.
template <class Terms>
struct StaircaseBlock {
  using Real = typename Terms::Real;
  static constexpr int size = Staircase::size;

  const StagedHalf<Terms>* left[2];
  const StagedHalf<Terms>* right[2];

  template <class Body>
  FRINGEKIT_MMA_FUNCTION static void each(const Body& body) {
    FRINGEKIT_UNROLL
    for (int k = 0; k < size; ++k) body(k);
  }

  FRINGEKIT_MMA_FUNCTION auto differences(int field) const {
    return [this, field](int k) FRINGEKIT_INLINED {
      const auto [p, q] = Staircase::place(k);
      return left[p / 4]->fields[field - Terms::envelope][p % 4] - right[q / 4]->fields[field - Terms::envelope][q % 4];
    };
  }
};

template <class Terms>
class SmallScalarSum {
  using Real = typename Terms::Real;
  using Half = StagedHalf<Terms>;
  using Sum = Matrix<Real, 1>;
  using Sums = Sum[Staircase::size];

  /// What a thread stages of a chunk. Threads that are left over have a group past the last.
  struct Share {
    int source;
    int group;
    Packed<Real, 2> jones[8];
  };

  static constexpr int lanes = 32;

 public:
  /// As many as have the registers for a staircase.
  static constexpr int threads = is_single<Real> ? 384 : 256;
  static constexpr int resident = 1;

  static constexpr int most_chunk = threads / 4;

  struct Scratch {
    union {
      Half staged[2 * threads + most_chunk];               ///< By source, half and group.
      Packed<Real, 2> sums[threads][Staircase::size + 1];  ///< At the end.
    };
    SourceForm forms[2 * most_chunk];
    Staircase staircases[threads];
    TeamRecords<Terms> records;
    /// Gaussians alone would be bound by the table's bank conflicts, and leave room for a copy for each lane.
    Halver<Terms, Terms::smeared ? 4 : 16> halver;
  };

  static PartCounts launch(const DeviceExec& exec, const Pass<Real>& pass, const PassGeometry& geometry) {
    const SmallScalarSum kernel(pass, geometry, multiprocessors(exec));
    launch_early("fringekit::Correlator::sum_small_array", exec, kernel.parts_ * kernel.crews_.slices, kernel);
    return PartCounts::all(kernel.parts_);
  }

  FRINGEKIT_MMA_FUNCTION void operator()(const BlockTeam& team, Scratch& scratch) const {
    const int thread = team.team_rank(), part = team.league_rank() / crews_.slices;
    const SourceRange sources = part_range(pass_.sources, part, parts_, 1);
    const int count = sources.end - sources.begin;
    const int first_staircase = team.league_rank() % crews_.slices * crews_.size;
    const int staircases = math::min(crews_.size, groups_ * groups_ - first_staircase);
    const int crew = thread / crews_.size;
    await_previous_kernel();
    let_next_kernel_start();
    Share share = load_share(sources, thread);
    scratch.staircases[thread] =
        Staircase::nth(first_staircase + math::min(thread % crews_.size, staircases - 1), groups_);
    scratch.halver.template fill<threads>(thread);
    scratch.records.fill(pass_, geometry_, sources, thread, threads);
    Sums sums;
    for (int first = 0; first < count; first += chunk_) {
      team.team_barrier();
      stage(scratch, share, first);
      team.team_barrier();
      if (crew < crews_.count) add_sources(sums, scratch, crew, math::min(chunk_, count - first), thread);
      if (first + chunk_ >= count) break;
      share = load_share({sources.begin + first + chunk_, sources.end}, thread);
    }
    team.team_barrier();
    FRINGEKIT_UNROLL
    for (int k = 0; k < Staircase::size; ++k) scratch.sums[thread][k] = {{sums[k][0], sums[k][1]}};
    team.team_barrier();
    store(scratch, part, staircases, thread);
  }

 private:
  SmallScalarSum(const Pass<Real>& pass, const PassGeometry& geometry, int multiprocessors)
      : pass_(pass),
        geometry_(geometry),
        groups_((pass.stations + 7) / 8),
        crews_(groups_, threads, longest_chunk(), Terms::smeared),
        chunk_(longest_chunk() / crews_.count * crews_.count),
        parts_(small_array_parts(pass, std::max(1, multiprocessors / crews_.slices))) {}

  /// Each thread stages one group of one source.
  int longest_chunk() const { return std::min(most_chunk, threads / groups_); }

  /// It is odd, for the banks.
  KOKKOS_FUNCTION int source_stride() const { return 2 * groups_ + 1; }

  /// Places past the last station repeat it, and their sums are dropped.
  FRINGEKIT_MMA_FUNCTION int station_at(const Share& share, int k) const {
    return math::min(8 * share.group + k, pass_.stations - 1);
  }

  /// Of the first chunk of `sources`.
  FRINGEKIT_MMA_FUNCTION Share load_share(SourceRange sources, int thread) const {
    const int count = math::min(chunk_, sources.end - sources.begin);
    Share share{thread % count, thread / count, {}};
    FRINGEKIT_UNROLL
    for (int k = 0; k < 8; ++k) {
      const auto* const address = jones_address<1>(pass_, station_at(share, k), sources.begin + share.source);
      share.jones[k] = *reinterpret_cast<const Packed<Real, 2>*>(address);
    }
    return share;
  }

  FRINGEKIT_MMA_FUNCTION void stage(Scratch& scratch, const Share& share, int first_source) const {
    if (share.group >= groups_) return;
    const auto [record, stokes] = scratch.records.source(first_source + share.source);
    const SourceForm form = scratch.records.form_of(record);
    if (share.group == 0) scratch.forms[share.source] = form;
    Half* const halves = scratch.staged + share.source * source_stride() + share.group;
    const auto put_geometry = [&](auto remainders, int half) FRINGEKIT_INLINED {
      constexpr bool rests = decltype(remainders)::value;
      Real terms[4][Terms::size];
      FRINGEKIT_UNROLL
      for (int k = 0; k < 4; ++k) {
        Terms::template set_geometry<rests>(terms[k], scratch.records.station(station_at(share, 4 * half + k)), record,
                                            form, pass_.fractional_bandwidth);
      }
      FRINGEKIT_UNROLL
      for (int k = 0; k < 4 * (Terms::plain_size - Terms::envelope); ++k) {
        const int field = k / 4 + (rests ? Terms::to_remainder : 0);
        halves[half * groups_].fields[field][k % 4] = terms[k % 4][Terms::envelope + field];
      }
    };
    FRINGEKIT_UNROLL
    for (int half = 0; half < 2; ++half) put_geometry(std::false_type{}, half);
    FRINGEKIT_NO_UNROLL
    for (int half = 0; Terms::needs_remainders(form) && half < 2; ++half) put_geometry(std::true_type{}, half);
    FRINGEKIT_UNROLL
    for (int k = 0; k < 16; ++k) {
      Half& half = halves[k / 8 * groups_];
      half.left[k / 2 % 4][k % 2] = stokes[0] * share.jones[k / 2].at[k % 2];
      half.right[k / 2 % 4][k % 2] = share.jones[k / 2].at[k % 2];
    }
  }

  FRINGEKIT_MMA_FUNCTION void add_sources(Sums& sums, const Scratch& scratch, int crew, int count, int thread) const {
    const Staircase staircase = scratch.staircases[thread];
    StaircaseBlock<Terms> block;
    for (int half = 0; half < 2; ++half) {
      const Half* const staged = scratch.staged + crew * source_stride() + (half ^ staircase.swapped) * groups_;
      block.left[half] = staged + staircase.left_group;
      block.right[half] = staged + staircase.right_group;
    }
    SourceForm next_form = scratch.forms[crew];
    FRINGEKIT_NO_UNROLL
    for (int nth = crew; nth < count; nth += crews_.count) {
      const SourceForm form = next_form;
      next_form = scratch.forms[nth + crews_.count];
      Terms::template with_factor<true>(
          form, block, scratch.halver.for_lane(thread % lanes), [&](const auto& factor) FRINGEKIT_INLINED {
            block.each([&](int k) FRINGEKIT_INLINED {
              const auto [p, q] = Staircase::place(k);
              add_product<1>(sums[k], factor(k), block.left[p / 4]->left[p % 4], block.right[q / 4]->right[q % 4]);
            });
          });
      for (int half = 0; half < 2; ++half) {
        block.left[half] += crews_.count * source_stride();
        block.right[half] += crews_.count * source_stride();
      }
    }
  }

  /// A warp adds up the crews' sums for several staircases at a time.
  FRINGEKIT_MMA_FUNCTION void store(const Scratch& scratch, int part, int staircases, int thread) const {
    constexpr int warps = threads / lanes, at_once = is_single<Real> ? 6 : 4;
    const int k = thread % lanes;
    FRINGEKIT_NO_UNROLL
    for (int first = thread / lanes; first < staircases; first += at_once * warps) {
      const auto own = [&](int n) { return math::min(first + n * warps, staircases - 1); };
      Sum sums[at_once];
      FRINGEKIT_NO_UNROLL
      for (int crew = 0; crew < crews_.count; ++crew) {
        FRINGEKIT_UNROLL
        for (int n = 0; n < at_once; ++n) {
          const auto term = scratch.sums[crew * crews_.size + own(n)][k];
          sums[n] += {{term.at[0], term.at[1]}};
        }
      }
      FRINGEKIT_UNROLL
      for (int n = 0; n < at_once; ++n) {
        const auto [one, other] = scratch.staircases[own(n)].stations(k);
        const int p = math::min(one, other), q = math::max(one, other);
        if (one > other) sums[n][1] = -sums[n][1];
        if (first + n * warps < staircases && p < q && q < pass_.stations) {
          store_part<1>(pass_, part, baselines_before(p, pass_.stations) + q, sums[n], true);
        }
      }
    }
  }

  Pass<Real> pass_;
  PassGeometry geometry_;
  int groups_;
  StaircaseCrews crews_;
  int chunk_;  // Sources that are staged at a time.
  int parts_;
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_small_scalar_array(const Exec& exec, const Pass<Real>& pass, const PassGeometry& geometry) {
  return with_shaped_terms<1>(
      pass, [&](auto terms) { return SmallScalarSum<decltype(terms)>::launch(exec, pass, geometry); });
}

template PartCounts sum_small_scalar_array(const DeviceExec&, const Pass<float>&, const PassGeometry&);
template PartCounts sum_small_scalar_array(const DeviceExec&, const Pass<double>&, const PassGeometry&);

}  // namespace fringekit::detail

#endif
