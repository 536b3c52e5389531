#pragma once

// The tiled correlator on a CPU. A team is one thread. It lays a few sources' station terms out in scratch with
// stations side by side, so that the loop over a row of baselines runs in vector lanes from the first-level cache.

#include "correlate/station_terms.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {

template <class Terms, class Exec>
class HostTileSum {
  using Real = typename Terms::Real;
  static constexpr int order = Terms::order;
  static constexpr int tile = 64;
  static constexpr int lanes = 8;
  static constexpr int chunk = order == 1 ? 8 : 4;
  static constexpr int jones_size = Matrix<Real, order>::size;

  template <class T>
  using Lane = Strided<T, tile>;

  /// The baselines from one station to a range of others, for one source.
  struct Row {
    static constexpr int size = tile;
    const Real* left;
    const Real* right;
    int first_q;
    int end_q;

    template <class Body>
    KOKKOS_FORCEINLINE_FUNCTION void each(const Body& body) const {
      FRINGEKIT_SIMD
      for (int q = first_q; q < end_q; ++q) body(q);
    }

    KOKKOS_FORCEINLINE_FUNCTION auto differences(int field) const {
      return [p = left[field * tile], others = right + field * tile](int q) { return p - others[q]; };
    }
  };

  struct alignas(64) Scratch {
    Real sums[tile][jones_size * tile];
    Real terms[2][chunk][Terms::size * tile];
    double places[2][6][tile];
    SourceForm forms[chunk];
  };

  using Policy = Kokkos::TeamPolicy<Exec, Kokkos::Schedule<Kokkos::Dynamic>>;

 public:
  static PartCounts launch(const Exec& exec, const Pass<Real>& pass) {
    const TileSchedule schedule(pass, {tile, chunk, host_teams, 64}, [](bool diagonal, int columns) {
      const double width = static_cast<double>(ceil_div(columns, lanes) * lanes) / tile;
      return 0.1 + 0.9 * width * (diagonal ? (width + 0.125) / 2 : 1);
    });
    Policy policy(exec, schedule.teams(), 1);
    policy.set_scratch_size(scratch_level<Exec>, Kokkos::PerTeam(scratch_bytes<Scratch>())).set_chunk_size(1);
    Kokkos::parallel_for("fringekit::Correlator::sum_by_tile", policy, HostTileSum(pass, schedule));
    return schedule.counts();
  }

  void operator()(const typename Policy::member_type& team) const {
    auto& scratch = team_scratch<Scratch, scratch_level<Exec>>(team);
    const TileJob job = schedule_.job(team.league_rank());
    const bool diagonal = job.first_p == job.first_q;
    const int rows = std::min(tile, pass_.stations - job.first_p);
    const int columns = std::min(tile, pass_.stations - job.first_q);
    const int padded_columns = static_cast<int>(ceil_div(columns, lanes)) * lanes;
    Reach reach{};
    if constexpr (Terms::shaped) {
      reach = tile_reach(pass_, job.first_p, job.first_q, tile);
      copy_places(scratch.places[0], job.first_p);
      copy_places(scratch.places[1], job.first_q);
    }

    const int run = is_single<Real> ? longest_run : pass_.sources;
    for (int start = job.sources.begin; start < job.sources.end; start += run) {
      const int end = std::min(start + run, job.sources.end);
      for (int p = 0; p < rows; ++p) std::fill_n(scratch.sums[p], jones_size * tile, 0);
      for (int first = start; first < end; first += chunk) {
        const int count = std::min(chunk, end - first);
        for (int k = 0; k < count; ++k)
          scratch.forms[k] = Terms::shaped ? Terms::form_of(pass_.records.sources[first + k], reach) : 1;
        stage(scratch, 0, job.first_p, rows, first, count);
        stage(scratch, 1, job.first_q, padded_columns, first, count);
        for (int p = 0; p < rows; ++p) {
          for (int k = 0; k < count; ++k) {
            add_row(scratch.sums[p], scratch.terms[0][k] + p, scratch.terms[1][k],
                    diagonal ? (p + 1) / lanes * lanes : 0, padded_columns, scratch.forms[k]);
          }
        }
      }
      for (int p = 0; p < rows; ++p) {
        for (int q = diagonal ? p + 1 : 0; q < columns; ++q) {
          store_part<order>(pass_, job.part, baseline_index(job.first_p + p, job.first_q + q, pass_.stations),
                            Lane<Real>{scratch.sums[p] + q}, start == job.sources.begin);
        }
      }
    }
  }

 private:
  HostTileSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  /// Slots past the last station repeat it, and their sums are dropped.
  int rank_at(int index) const { return std::min(index, pass_.stations - 1); }

  void copy_places(double (&places)[6][tile], int first_station) const {
    for (int slot = 0; slot < tile; ++slot) {
      const StationRecord& record = pass_.records.stations[rank_at(first_station + slot)];
      for (int k = 0; k < 3; ++k) {
        places[k][slot] = record.uvw[k];
        places[3 + k][slot] = record.sweep[k];
      }
    }
  }

  void stage(Scratch& scratch, int side, int first_station, int slots, int first_source, int count) const {
    for (int slot = 0; slot < slots; ++slot) {
      const int station = pass_.station_of_rank(rank_at(first_station + slot));
      for (int k = 0; k < count; ++k) {
        auto jones = load_jones<order>(pass_, station, first_source + k);
        if (side == 0) Brightness<Real, order>::of(pass_, first_source + k).apply(jones.at);
        for (int field = 0; field < jones_size; ++field) scratch.terms[side][k][field * tile + slot] = jones[field];
      }
    }
    if constexpr (Terms::shaped) {
      for (int k = 0; k < count; ++k) {
        const SourceRecord& source = pass_.records.sources[first_source + k];
        Real* const terms = scratch.terms[side][k];
        set_geometry<false>(terms, scratch.places[side][0], slots, source, scratch.forms[k],
                            pass_.fractional_bandwidth);
        if (Terms::needs_remainders(scratch.forms[k])) {
          set_geometry<true>(terms, scratch.places[side][0], slots, source, scratch.forms[k],
                             pass_.fractional_bandwidth);
        }
      }
    }
  }

  template <bool Remainders>
  static void set_geometry(Real* __restrict terms, const double* __restrict places, int slots,
                           const SourceRecord source, SourceForm form, double fractional_bandwidth) {
    for (int slot = 0; slot < slots; ++slot) {
      const Lane<const double> at{places + slot};
      Terms::template set_geometry<Remainders>(Lane<Real>{terms + slot}, {{at[0], at[1], at[2]}, {at[3], at[4], at[5]}},
                                               source, form, fractional_bandwidth);
    }
  }

  [[gnu::flatten]] KOKKOS_FUNCTION static void add_row(Real* __restrict sums, const Real* __restrict left,
                                                       const Real* __restrict right, int first_q, int end_q,
                                                       SourceForm form) {
    const Row row{left, right, first_q, end_q};
    const auto halve = [](Real x) { return halvings(x); };
    Terms::with_factor(form, row, halve, [=](const auto& factor) {
      row.each([&](int q) {
        add_product<order>(Lane<Real>{sums + q}, factor(q), Lane<const Real>{left}, Lane<const Real>{right + q});
      });
    });
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace fringekit::detail
