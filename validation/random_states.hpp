#pragma once

// Random states as plain words, and an independent way to them.

#include <array>
#include <vector>

#include "fringekit/random/xorwow.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {

/// Six words for each state, counter first.
using StateWords = std::vector<std::uint64_t>;

inline void append_words(const RandomState& state, StateWords& words) {
  words.push_back(state.counter);
  words.insert(words.end(), std::begin(state.words), std::end(state.words));
}

template <class View>
StateWords state_words(const View& states) {
  StateWords words;
  for (const RandomState& state : to_host<RandomState>(states)) append_words(state, words);
  return words;
}

template <class Exec>
RandomStates<Exec> seeded_states(const RandomStreams& streams, Index count) {
  RandomStates<Exec> states("states", count);
  seed_random_states(Exec{}, streams, states);
  return states;
}

/// Jumps by squaring the generator's 160 x 160 bit matrix, where the library multiplies polynomials.
class MatrixJumps {
 public:
  MatrixJumps() : powers_(131) {
    for (int bit = 0; bit < 160; ++bit) {
      RandomState state{};
      state.words[bit / 32] = 1U << bit % 32;
      draw_bits(state);
      powers_[0][bit] = state;
    }
    for (std::size_t k = 1; k < powers_.size(); ++k) {
      for (int bit = 0; bit < 160; ++bit) powers_[k][bit] = times(powers_[k - 1], powers_[k - 1][bit]);
    }
  }

  RandomState state(const RandomStreams& streams, std::uint64_t index) const {
    const std::uint64_t sequence = streams.first_sequence + index * streams.sequence_step;
    RandomState state = make_random_state(streams.seed);
    state.counter += 362437 * static_cast<std::uint32_t>(streams.offset);
    for (int bit = 0; bit < 64; ++bit) {
      if ((streams.offset >> bit & 1) != 0) state = times(powers_[bit], state);
      if ((sequence >> bit & 1) != 0) state = times(powers_[67 + bit], state);
    }
    return state;
  }

  /// How many of about a thousand evenly spread `states`, the last among them, are wrong.
  Index mismatches(const RandomStreams& streams, const std::vector<RandomState>& states) const {
    const auto count = static_cast<Index>(states.size());
    Index wrong = 0;
    for (Index index = count - 1; index >= 0; index -= count / 1000 | 1) {
      StateWords got, expected;
      append_words(states[index], got);
      append_words(state(streams, index), expected);
      wrong += got != expected ? 1 : 0;
    }
    return wrong;
  }

 private:
  using Columns = std::array<RandomState, 160>;

  static RandomState times(const Columns& matrix, const RandomState& state) {
    RandomState product{state.counter, {}};
    for (int bit = 0; bit < 160; ++bit) {
      const std::uint32_t chosen = state.words[bit / 32] >> bit % 32 & 1;
      for (int k = 0; k < 5; ++k) product.words[k] ^= chosen * matrix[bit].words[k];
    }
    return product;
  }

  std::vector<Columns> powers_;
};

}  // namespace fringekit::test
