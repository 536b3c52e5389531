#pragma once

// The tiled correlator on a CPU. A team is one thread. It lays a few sources' station terms out in scratch with
// stations side by side, so that the loop along a few rows of baselines runs in vector lanes, from the first-level
// cache, and with its sums in registers over all those sources.

#include "core/host_vectors.hpp"
#include "correlate/station_terms.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {

/// One station's numbers among those of a tile, where each field has a line of its own.
template <class T, int Line>
struct Strided {
  T* first;

  KOKKOS_FORCEINLINE_FUNCTION T& operator[](int field) const { return first[field * Line]; }
};

template <class Terms, class Exec>
class HostTileSum {
  using Real = typename Terms::Real;
  static constexpr int order = Terms::order;
  static constexpr int tile = 64;
  static constexpr int lanes = host_vectors.bytes / sizeof(Real);
  static constexpr int column_step = std::max(8, lanes);
  static constexpr int source_step = order == 1 ? 8 : 4;
  /// The sources that are laid out at a time. Factors leave room in the cache for fewer.
  static constexpr int chunk = Terms::shaped ? source_step : 4 * source_step;
  /// Makes eight sums at a time, which hides the latency of a multiply-add.
  static constexpr int band = order == 1 ? 4 : 1;
  static constexpr int jones_size = Matrix<Real, order>::size;
  static constexpr auto each_field = std::make_integer_sequence<int, jones_size>{};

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
    Real terms[2][chunk][Terms::size * tile + 64 / sizeof(Real)];  // The spare line spreads them over the cache's sets.
    double places[2][6][tile];
    Real factors[band][source_step][tile];
    SourceForm forms[chunk];
  };

  using Policy = Kokkos::TeamPolicy<Exec, Kokkos::Schedule<Kokkos::Dynamic>>;

 public:
  static PartCounts launch(const Exec& exec, const Pass<Real>& pass) {
    const TileSchedule schedule(pass, {tile, source_step, host_teams, 64}, [](bool diagonal, int columns) {
      const double width = static_cast<double>(ceil_div(columns, column_step) * column_step) / tile;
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
    const int padded_columns = static_cast<int>(ceil_div(columns, column_step)) * column_step;
    const int padded_rows = diagonal ? padded_columns : static_cast<int>(ceil_div(rows, band)) * band;
    Reach reach{};
    if constexpr (Terms::shaped) {
      reach = tile_reach(pass_, job.first_p, job.first_q, tile);
      copy_places(scratch.places[0], job.first_p);
      copy_places(scratch.places[1], job.first_q);
    }

    const int run = is_single<Real> ? longest_run : pass_.sources;
    for (int start = job.sources.begin; start < job.sources.end; start += run) {
      const int end = std::min(start + run, job.sources.end);
      for (int p = 0; p < padded_rows; ++p) std::fill_n(scratch.sums[p], jones_size * tile, 0);
      for (int first = start; first < end; first += chunk) {
        const int count = std::min(chunk, end - first);
        for (int k = 0; k < count; ++k)
          scratch.forms[k] = Terms::shaped ? Terms::form_of(pass_.records.sources[first + k], reach) : 1;
        stage(scratch, 1, job.first_q, padded_columns, first, count);
        if (!diagonal) stage(scratch, 0, job.first_p, padded_rows, first, count);
        // The last step is filled up with sources that have no flux.
        for (int k = count; k % source_step != 0; ++k) {
          for (int side = 0; side < 2; ++side) std::fill_n(scratch.terms[side][k], jones_size * tile, 0);
          for (int row = 0; Terms::shaped && row < band; ++row) std::fill_n(scratch.factors[row][k], tile, 0);
        }
        for (int k = 0; k < count; ++k) {
          if (diagonal) std::copy_n(scratch.terms[1][k], Terms::size * tile, scratch.terms[0][k]);
          brighten(scratch.terms[0][k], padded_rows, Brightness<Real, order>::of(pass_, first + k));
        }
        for (int p = 0; p < rows; p += band) {
          const int first_q = diagonal ? (p + 1) / lanes * lanes : 0;
          if constexpr (Terms::shaped) set_factors(scratch, p, first_q, padded_columns, count);
          for (int q = first_q; q < padded_columns; q += lanes) add_block(scratch, p, q, count);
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

  /// The free function is compiled for a device too, where it may not call these lambdas.
  template <int... K, class Body>
  [[gnu::always_inline]] static void repeat(std::integer_sequence<int, K...> /*counts*/, const Body& body) {
    (body(K), ...);
  }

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
    const int ahead = std::min(first_source + chunk, pass_.sources - 1);
    for (int slot = 0; slot < slots; ++slot) {
      const int station = pass_.station_of_rank(rank_at(first_station + slot));
      // A processor follows a few streams by itself, but not one for each station.
      const auto* const next = reinterpret_cast<const char*>(jones_address<order>(pass_, station, ahead));
      for (std::size_t byte = 0; byte < chunk * jones_size * sizeof(Real); byte += 64)
        __builtin_prefetch(next + byte, 0, 2);
      for (int k = 0; k < count; ++k) {
        const Matrix<Real, order> jones = load_jones<order>(pass_, station, first_source + k);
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

  static void set_factors(Scratch& scratch, int first_p, int first_q, int end_q, int count) {
    for (int row = 0; row < band; ++row) {
      for (int k = 0; k < count; ++k) {
        set_row_factors(scratch.factors[row][k], scratch.terms[0][k] + first_p + row, scratch.terms[1][k], first_q,
                        end_q, scratch.forms[k]);
      }
    }
  }

  [[gnu::flatten]] KOKKOS_FUNCTION static void set_row_factors(Real* __restrict factors, const Real* __restrict left,
                                                               const Real* __restrict right, int first_q, int end_q,
                                                               SourceForm form) {
    const Row row{left, right, first_q, end_q};
    const auto halve = [](Real x) { return halvings(x); };
    Terms::with_factor(form, row, halve, [=](const auto& factor) { row.each([&](int q) { factors[q] = factor(q); }); });
  }

  /// Replaces each station's J by J B.
  [[gnu::flatten]] static void brighten(Real* terms, int slots, const Brightness<Real, order> brightness) {
    const auto apply = [&](int slot) FRINGEKIT_INLINED {
      Real jones[jones_size];
      repeat(each_field, [&](int field) FRINGEKIT_INLINED { jones[field] = terms[field * tile + slot]; });
      brightness.apply(jones);
      repeat(each_field, [&](int field) FRINGEKIT_INLINED { terms[field * tile + slot] = jones[field]; });
    };
    FRINGEKIT_SIMD
    for (int slot = 0; slot < slots; ++slot) apply(slot);
  }

  /// Adds a chunk to the baselines of a band of rows and one vector of columns.
  [[gnu::flatten]] static void add_block(Scratch& scratch, int first_p, int first_q, int count) {
    for (int first = 0; first < count; first += source_step) {
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) add_step(scratch, first_p, first_q + lane, first);
    }
  }

  /// Its loops are unrolled, so that the sums stay in registers.
  [[gnu::always_inline]] static void add_step(Scratch& scratch, int first_p, int q, int first) {
    constexpr auto each_row = std::make_integer_sequence<int, band>{};
    Matrix<Real, order> sums[band];
    repeat(each_row, [&](int row) FRINGEKIT_INLINED {
      repeat(each_field,
             [&](int field) FRINGEKIT_INLINED { sums[row][field] = scratch.sums[first_p + row][field * tile + q]; });
    });
    repeat(std::make_integer_sequence<int, source_step>{}, [&](int k) FRINGEKIT_INLINED {
      repeat(each_row, [&](int row) FRINGEKIT_INLINED {
        add_product<order>(sums[row], Terms::shaped ? scratch.factors[row][k][q] : Real{1},
                           Lane<const Real>{scratch.terms[0][first + k] + first_p + row},
                           Lane<const Real>{scratch.terms[1][first + k] + q});
      });
    });
    repeat(each_row, [&](int row) FRINGEKIT_INLINED {
      repeat(each_field,
             [&](int field) FRINGEKIT_INLINED { scratch.sums[first_p + row][field * tile + q] = sums[row][field]; });
    });
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace fringekit::detail
