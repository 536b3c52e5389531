#pragma once

// The five xorshift words advance by a linear map M over GF(2). By Cayley and Hamilton, any power of M is a polynomial
// in M of degree below 160, so a jump of any length is 160 bits, and jumps compose by multiplying polynomials.

#include <cstdint>

#include "fringekit/random/xorwow.hpp"

namespace fringekit::detail {

inline constexpr int state_bits = 160;

struct Jump {
  std::uint32_t coefficients[5];  ///< Bit k multiplies M^k.

  KOKKOS_FORCEINLINE_FUNCTION void apply(std::uint32_t (&words)[5]) const {
    std::uint32_t sum[5] = {};
    for (const std::uint32_t bits : coefficients) {
      for (int bit = 0; bit < 32; ++bit) {
        const std::uint32_t mask = 0 - (bits >> bit & 1);
        for (int k = 0; k < 5; ++k) sum[k] ^= words[k] & mask;
        xorshift(words);
      }
    }
    for (int k = 0; k < 5; ++k) words[k] = sum[k];
  }
};

/// Forwards by `count` sequences of 2^67 steps. With `wrapped`, also back by 2^64 sequences, as when the sequence
/// number overflows.
Jump jump_over_sequences(std::uint64_t count, bool wrapped);

}  // namespace fringekit::detail
