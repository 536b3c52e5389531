// States that are a fixed number of places apart differ by one fixed jump. So a few states are made directly, and
// each launch then strides on from those that exist, with the jump tabulated in scratch five bits at a time. Where a
// launch can start early, it makes its table while those before it run.

#include <algorithm>

#include "core/teams.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "fringekit/core/launch.hpp"
#include "random/jump.hpp"

namespace fringekit {
namespace detail {
namespace {

constexpr int digit_bits = 5;  // The 32 entries of a row then lie in the 32 banks of a GPU's scratch.
constexpr int digits = state_bits / digit_bits;
constexpr int first_states = 16;

struct JumpTable {
  std::uint32_t entries[digits][5][1 << digit_bits];

  template <int Threads, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void fill(const Team& team, const Jump& jump) {
    for (int bit = team.team_rank(); bit < state_bits; bit += Threads) {
      std::uint32_t words[5];
      for (int k = 0; k < 5; ++k) words[k] = k == bit / 32 ? 1U << bit % 32 : 0;
      jump.apply(words);
      for (int k = 0; k < 5; ++k) entries[bit / digit_bits][k][1 << bit % digit_bits] = words[k];
    }
    team.team_barrier();
    for (int index = team.team_rank(); index < (digits * 5) << digit_bits; index += Threads) {
      const int value = index % (1 << digit_bits);
      std::uint32_t* const row = entries[(index >> digit_bits) / 5][(index >> digit_bits) % 5];
      std::uint32_t sum = 0;
      for (int bit = 0; bit < digit_bits; ++bit) sum ^= (value >> bit & 1) != 0 ? row[1 << bit] : 0;
      if (value == 0 || (value & (value - 1)) != 0) row[value] = sum;
    }
    team.team_barrier();
  }

  KOKKOS_FORCEINLINE_FUNCTION void apply(std::uint32_t (&words)[5]) const {
    std::uint32_t sum[5] = {};
    FRINGEKIT_UNROLL
    for (int digit = 0; digit < digits; ++digit) {
      const int word = digit * digit_bits / 32;
      const std::uint64_t window = words[word] | std::uint64_t{words[(word + 1) % 5]} << 32;
      const auto value = static_cast<int>(window >> (digit * digit_bits % 32)) & ((1 << digit_bits) - 1);
      for (int k = 0; k < 5; ++k) sum[k] ^= entries[digit][k][value];
    }
    for (int k = 0; k < 5; ++k) words[k] = sum[k];
  }
};

/// Makes the states from `stride` to `end` out of those before `stride`.
template <class Exec>
struct StrideOn {
  static constexpr int threads = is_host<Exec> ? 1 : 256;
  static constexpr int resident = 2;
  using Scratch = JumpTable[2];

  RandomState* states;
  Index stride;
  Index end;
  Index per_team;
  RandomStreams streams;
  Jump jumps[2];  // The second is for a stride in which the sequence number overflows.
  bool overflows;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& tables) const {
    let_next_kernel_start();
    tables[0].fill<threads>(team, jumps[0]);
    if (overflows) tables[1].fill<threads>(team, jumps[1]);
    await_previous_kernel();
    const std::uint64_t advance = stride * streams.sequence_step;
    const Index first = team.league_rank() * per_team;
    for (Index start = first + team.team_rank(); start < math::min(first + per_team, stride); start += threads) {
      RandomState state = states[start];
      std::uint64_t sequence = streams.first_sequence + start * streams.sequence_step;
      for (Index index = start + stride; index < end; index += stride) {
        sequence += advance;
        tables[sequence < advance ? 1 : 0].apply(state.words);
        states[index] = state;
      }
    }
  }
};

struct SetFirstStates {
  RandomState* states;
  RandomState values[first_states];

  KOKKOS_FUNCTION void operator()(Index index) const { states[index] = values[index]; }
};

}  // namespace
}  // namespace detail

template <class Exec>
void seed_random_states(const Exec& exec, const RandomStreams& streams, const RandomStates<Exec>& states) {
  using namespace detail;
  const Region region("fringekit::seed_random_states");
  const auto count = static_cast<Index>(states.size());
  if (count == 0) return;
  const std::uint64_t step = streams.sequence_step;
  const bool overflows = step != 0 && static_cast<std::uint64_t>(count - 1) > ~streams.first_sequence / step;

  SetFirstStates first{states.data(), {make_random_state(streams.seed, streams.first_sequence, streams.offset)}};
  const Jump next[2] = {jump_over_sequences(step, false), overflows ? jump_over_sequences(step, true) : Jump{}};
  for (int k = 1; k < first_states; ++k) {
    first.values[k] = first.values[k - 1];
    next[streams.first_sequence + k * step < step ? 1 : 0].apply(first.values[k].words);
  }
  Kokkos::parallel_for("fringekit::seed_random_states::first",
                       Range<Exec>(exec, 0, std::min<Index>(first_states, count)), first);

  // Short strides while there are too few states to fill the device, and then one to the end.
  constexpr Index widest = is_host<Exec> ? 4096 : 65536;
  for (Index stride = first_states, end = 0; stride < count; stride = end) {
    end = stride < widest ? std::min(16 * stride, count) : count;
    const Index per_team = is_host<Exec> || stride < widest ? 64 : StrideOn<Exec>::threads;
    const StrideOn<Exec> kernel{
        states.data(),
        stride,
        end,
        per_team,
        streams,
        {jump_over_sequences(stride * step, false), overflows ? jump_over_sequences(stride * step, true) : Jump{}},
        overflows};
    launch_early("fringekit::seed_random_states::stride", exec, static_cast<int>(ceil_div(stride, per_team)), kernel);
  }
}

#define FRINGEKIT_INSTANTIATE(unused, Exec) \
  template void seed_random_states(const Exec&, const RandomStreams&, const RandomStates<Exec>&);
FRINGEKIT_FOR_EACH_SPACE(FRINGEKIT_INSTANTIATE, void)

}  // namespace fringekit
