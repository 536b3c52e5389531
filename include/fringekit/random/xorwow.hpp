#pragma once

#include <cstdint>

#include "fringekit/core/math.hpp"
#include "fringekit/core/views.hpp"

namespace fringekit {

/// Marsaglia's XORWOW generator. In a kernel, copy a state to a local variable, draw from it, and store it back.
struct alignas(8) RandomState {
  std::uint32_t counter;
  std::uint32_t words[5];
};

static_assert(sizeof(RandomState) == 24);

template <class Exec = Kokkos::DefaultExecutionSpace>
using RandomStates = Array<RandomState*, Exec>;

/// State i follows sequence `first_sequence + i * sequence_step` modulo 2^64, starting `offset` outputs in.
/// Processes share no sequence if each takes its rank as the first and their number as the step.
struct RandomStreams {
  std::uint64_t seed = 0;
  std::uint64_t first_sequence = 0;
  std::uint64_t sequence_step = 1;
  std::uint64_t offset = 0;
};

/// The state that `curand_init(seed, sequence, offset)` gives. Host only.
RandomState make_random_state(std::uint64_t seed, std::uint64_t sequence = 0, std::uint64_t offset = 0);

/// Fills `states` with the same bits on every back end. Queues work on `exec`, and neither allocates nor waits.
template <class Exec>
void seed_random_states(const Exec& exec, const RandomStreams& streams, const RandomStates<Exec>& states);

namespace detail {

inline constexpr std::uint32_t xorwow_increment = 362437;

KOKKOS_FORCEINLINE_FUNCTION void xorshift(std::uint32_t (&words)[5]) {
  const std::uint32_t mixed = words[0] ^ (words[0] >> 2);
  const std::uint32_t fresh = words[4] ^ (words[4] << 4) ^ mixed ^ (mixed << 1);
  for (int k = 0; k < 4; ++k) words[k] = words[k + 1];
  words[4] = fresh;
}

}  // namespace detail

KOKKOS_FORCEINLINE_FUNCTION std::uint32_t draw_bits(RandomState& state) {
  detail::xorshift(state.words);
  state.counter += detail::xorwow_increment;
  return state.words[4] + state.counter;
}

/// In (0, 1], from one output in float and two in double, as cuRAND has them.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real draw_uniform(RandomState& state) {
  detail::require_precision<Real>();
  if constexpr (std::is_same_v<Real, float>) {
    return static_cast<float>(draw_bits(state)) * 0x1p-32F + 0x1p-33F;
  } else {
    const std::uint64_t low = draw_bits(state);
    const std::uint64_t high = draw_bits(state);
    return static_cast<double>(low ^ (high << 21)) * 0x1p-53 + 0x1p-54;
  }
}

/// Two independent standard normal deviates, as the real and imaginary parts, from two uniforms.
/// Their last bits may differ between back ends.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Complex<Real> draw_normal_pair(RandomState& state) {
  const Real radius = math::sqrt(-2 * Kokkos::log(draw_uniform<Real>(state)));
  const auto [sine, cosine] = math::sincospi(2 * draw_uniform<Real>(state));
  return {radius * cosine, radius * sine};
}

}  // namespace fringekit
