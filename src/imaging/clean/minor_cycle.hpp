#pragma once

// A step of CLEAN is far shorter than a launch, so one team takes all the steps of a pass, on a list of the strongest
// pixels. Ties go to the first pixel of the list on every back end.

#include <cstdint>

#include "core/teams.hpp"
#include "imaging/clean/scales.hpp"

namespace fringekit::detail {

struct alignas(4) ListedPixel {
  std::uint16_t row;
  std::uint16_t column;
};

/// Where a value of (band, pixel) lies in a table. Sub-bands are stored in packs, so that one load brings several.
struct BandLayout {
  static constexpr int pack = 4;

  int bands;
  Index pixels;

  KOKKOS_INLINE_FUNCTION int lanes() const { return bands > 1 ? pack : 1; }
  KOKKOS_INLINE_FUNCTION int packs() const { return (bands + pack - 1) / pack; }
  KOKKOS_INLINE_FUNCTION Index size() const { return packs() * pixels * lanes(); }
  KOKKOS_INLINE_FUNCTION Index at(int band, Index pixel) const {
    return (band / pack * pixels + pixel) * lanes() + band % pack;
  }
};

template <class Real>
struct MinorCycleJob {
  const ListedPixel* pixels;
  int count;
  BandLayout layout;  ///< Of the next two.
  Real* residual;
  Real* flux;  ///< What the steps add to.

  const Real* psf;  ///< In packs too, 2 `reach` on a side and centred on (`reach`, `reach`).
  int reach;
  const Real* weights;  ///< (band), with a sum of 1.
  const Real* fit;      ///< (band, band): from the residuals at a peak to the fluxes that they stand for.
  bool joins_squares;

  Real gain;
  Real threshold;
  Real ceiling;  ///< A peak above this means that the steps do harm.
  Index most_steps;
  Index* steps;
};

template <class Real, int Lanes, int Threads>
struct MinorCycle {
  static constexpr int threads = Threads;
  static constexpr int resident = 1;
  /// These threads finish each search, and work out the component.
  static constexpr int leaders = Threads < 32 ? Threads : 32;
  /// A thread asks for the PSF at this many pixels before it uses any, so that their waits for memory overlap.
  static constexpr int batch = 16 / sizeof(Real);

  using Pack = Packed<Real, Lanes>;

  struct Peak {
    Real strength;
    int entry;

    KOKKOS_FORCEINLINE_FUNCTION void include(const Peak& other) {
      if (other.strength > strength || (other.strength == strength && other.entry < entry)) *this = other;
    }
  };

  struct Scratch {
    Pack flux[most_bands / Lanes];
    Pack weight[most_bands / Lanes];
    Peak peaks[Threads];
    Peak strongest;
    ListedPixel centre;
  };

  MinorCycleJob<Real> job;

  static constexpr unsigned out_of_reach = ~0U;

  /// Where the PSF holds the response at `pixel` to a component at `centre`.
  KOKKOS_FORCEINLINE_FUNCTION unsigned place_in_psf(ListedPixel pixel, ListedPixel centre) const {
    const auto side = static_cast<unsigned>(2 * job.reach);
    const auto down = static_cast<unsigned>(pixel.row - (centre.row - job.reach)),
               across = static_cast<unsigned>(pixel.column - (centre.column - job.reach));
    return down < side && across < side ? down * side + across : out_of_reach;
  }

  KOKKOS_FORCEINLINE_FUNCTION const Pack* psf_of(int pack) const {
    return reinterpret_cast<const Pack*>(job.psf) + Index{4} * pack * job.reach * job.reach;
  }

  KOKKOS_FORCEINLINE_FUNCTION Pack* residual_of(int pack) const {
    return reinterpret_cast<Pack*>(job.residual) + pack * job.layout.pixels;
  }

  KOKKOS_FORCEINLINE_FUNCTION Real strength_of(Real joined) const {
    return job.joins_squares ? Kokkos::sqrt(joined) : math::abs(joined);
  }

  /// Subtracts the component in `scratch` from this thread's pixels, and returns the strongest of them.
  KOKKOS_FORCEINLINE_FUNCTION Peak subtract(int rank, const Scratch& scratch) const {
    const ListedPixel centre = scratch.centre;
    Peak own{-1, 0};
    for (int first = rank; first < job.count; first += batch * Threads) {
      unsigned places[batch];
      Real joined[batch] = {};
      FRINGEKIT_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int entry = first + k * Threads;
        places[k] = place_in_psf(job.pixels[entry < job.count ? entry : first], centre);
      }
      for (int pack = 0; pack < job.layout.packs(); ++pack) subtract_pack(pack, first, places, scratch, joined);
      FRINGEKIT_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int entry = first + k * Threads;
        const Real strength = strength_of(joined[k]);
        if (entry < job.count && strength > own.strength) own = {strength, entry};
      }
    }
    return own;
  }

  KOKKOS_FORCEINLINE_FUNCTION void subtract_pack(int pack, int first, const unsigned* places, const Scratch& scratch,
                                                 Real* joined) const {
    const Pack* const psf = psf_of(pack);
    Pack* const residual = residual_of(pack);
    Pack responses[batch];
    FRINGEKIT_UNROLL
    for (int k = 0; k < batch; ++k) responses[k] = places[k] != out_of_reach ? psf[places[k]] : Pack{};
    const Pack flux = scratch.flux[pack], weight = scratch.weight[pack];
    FRINGEKIT_UNROLL
    for (int k = 0; k < batch; ++k) {
      const int entry = first + k * Threads;
      if (entry >= job.count) continue;
      Pack values = residual[entry];
      FRINGEKIT_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) {
        const Real value = values.at[lane] -= flux.at[lane] * responses[k].at[lane];
        joined[k] += weight.at[lane] * value * (job.joins_squares ? value : 1);
      }
      residual[entry] = values;
    }
  }

  /// As `subtract`, for the one thread of a CPU. Each stage is a short loop over a block of the list, so that it is
  /// done in vectors, or has many loads from the PSF under way at once.
  KOKKOS_FORCEINLINE_FUNCTION Peak subtract_in_blocks(const Scratch& scratch) const {
    constexpr int block = 256;
    const ListedPixel centre = scratch.centre;
    Peak own{-1, 0};
    for (int first = 0; first < job.count; first += block) {
      const int count = job.count - first < block ? job.count - first : block;
      unsigned places[block];
      Real joined[block] = {};
      FRINGEKIT_SIMD
      for (int k = 0; k < count; ++k) places[k] = place_in_psf(job.pixels[first + k], centre);
      for (int pack = 0; pack < job.layout.packs(); ++pack) {
        const Pack flux = scratch.flux[pack], weight = scratch.weight[pack];
        const Pack* const psf = psf_of(pack);
        Pack* const residual = residual_of(pack) + first;
        for (int k = 0; k < count; ++k) {
          if (places[k] == out_of_reach) continue;
          const Pack response = psf[places[k]];
          for (int lane = 0; lane < Lanes; ++lane) residual[k].at[lane] -= flux.at[lane] * response.at[lane];
        }
        const bool squares = job.joins_squares;
        for (int k = 0; k < count; ++k) {
          for (int lane = 0; lane < Lanes; ++lane) {
            const Real value = residual[k].at[lane];
            joined[k] += weight.at[lane] * value * (squares ? value : 1);
          }
        }
      }
      // Few blocks hold a new peak, and counting is quicker than searching.
      int stronger = 0;
      for (int k = 0; k < count; ++k) stronger += strength_of(joined[k]) > own.strength ? 1 : 0;
      for (int k = 0; stronger > 0 && k < count; ++k) own.include({strength_of(joined[k]), first + k});
    }
    return own;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool takes(const Peak& peak, Index steps) const {
    return peak.strength > job.threshold && peak.strength <= job.ceiling && steps < job.most_steps;
  }

  KOKKOS_FORCEINLINE_FUNCTION void make_component(int rank, int entry, Scratch& scratch) const {
    const int bands = job.layout.bands;
    for (int band = rank; band < bands; band += leaders) {
      Real fitted = 0;
      for (int from = 0; from < bands; ++from) {
        fitted += job.fit[band * bands + from] * job.residual[job.layout.at(from, entry)];
      }
      scratch.flux[band / Lanes].at[band % Lanes] = job.gain * fitted;
      job.flux[job.layout.at(band, entry)] += job.gain * fitted;
    }
    if (rank == 0) scratch.centre = job.pixels[entry];
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const int rank = team.team_rank();
    // The first turn of the loop subtracts nothing, and only finds the peak.
    for (int band = rank; band < most_bands; band += Threads) {
      scratch.flux[band / Lanes].at[band % Lanes] = 0;
      scratch.weight[band / Lanes].at[band % Lanes] = band < job.layout.bands ? job.weights[band] : 0;
    }
    if (rank == 0) scratch.centre = {};
    team.team_barrier();

    Index steps = 0;
    for (;; ++steps) {
      Peak peak = Threads == 1 ? subtract_in_blocks(scratch) : subtract(rank, scratch);
      scratch.peaks[rank] = peak;
      team.team_barrier();
      if (rank < leaders) {
        for (int other = rank + leaders; other < Threads; other += leaders) peak.include(scratch.peaks[other]);
        scratch.peaks[rank] = peak;
      }
      team.team_barrier();
      if (rank < leaders) {
        for (int other = 0; other < leaders; ++other) peak.include(scratch.peaks[other]);
        if (rank == 0) scratch.strongest = peak;
        if (takes(peak, steps)) make_component(rank, peak.entry, scratch);
      }
      team.team_barrier();
      if (!takes(scratch.strongest, steps)) break;
    }
    if (rank == 0) *job.steps = steps;
  }
};

template <class Real, class Exec>
void queue_minor_cycle(const Exec& exec, const MinorCycleJob<Real>& job) {
  constexpr int threads = is_host<Exec> ? 1 : 1024;
  constexpr const char* label = "fringekit::Cleaner::minor_cycle";
  if (job.layout.lanes() == 1) return launch_teams(label, exec, 1, MinorCycle<Real, 1, threads>{job});
  launch_teams(label, exec, 1, MinorCycle<Real, BandLayout::pack, threads>{job});
}

}  // namespace fringekit::detail
