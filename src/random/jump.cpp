#include "random/jump.hpp"

#include <array>

namespace fringekit {
namespace detail {
namespace {

constexpr int sequence_bits = 67;

/// M^160 in lower powers of M: its characteristic polynomial, which Berlekamp-Massey finds from any output bit.
constexpr Jump overflow{{0x00060001, 0x08610030, 0x00062121, 0x0F3C0035, 0x00000F0E}};

/// Multiplying by M, a place at a time.
Jump compose(const Jump& a, const Jump& b) {
  Jump product{};
  for (int bit = state_bits - 1; bit >= 0; --bit) {
    const std::uint32_t carry = 0 - (product.coefficients[4] >> 31);
    const std::uint32_t chosen = 0 - (b.coefficients[bit / 32] >> bit % 32 & 1);
    for (int k = 4; k >= 0; --k) {
      const std::uint32_t shifted = product.coefficients[k] << 1 | (k > 0 ? product.coefficients[k - 1] >> 31 : 0);
      product.coefficients[k] = shifted ^ (overflow.coefficients[k] & carry) ^ (a.coefficients[k] & chosen);
    }
  }
  return product;
}

/// Entry k is M^(2^k).
const std::array<Jump, state_bits>& doublings() {
  static const auto table = [] {
    std::array<Jump, state_bits> powers{Jump{{2}}};
    for (int k = 1; k < state_bits; ++k) powers[k] = compose(powers[k - 1], powers[k - 1]);
    return powers;
  }();
  return table;
}

/// `from`, and then `count` times 2^`shift` steps.
Jump extend(Jump from, std::uint64_t count, int shift) {
  for (int bit = 0; bit < 64; ++bit) {
    if ((count >> bit & 1) != 0) from = compose(from, doublings()[shift + bit]);
  }
  return from;
}

/// The period is 2^160 - 1, so going back by 2^131 steps is going on by every other power of two.
const Jump& back_over_all_sequences() {
  static const Jump jump = [] {
    Jump product{{1}};
    for (int k = 0; k < state_bits; ++k) {
      if (k != sequence_bits + 64) product = compose(product, doublings()[k]);
    }
    return product;
  }();
  return jump;
}

}  // namespace

Jump jump_over_sequences(std::uint64_t count, bool wrapped) {
  return extend(wrapped ? back_over_all_sequences() : Jump{{1}}, count, sequence_bits);
}

}  // namespace detail

RandomState make_random_state(std::uint64_t seed, std::uint64_t sequence, std::uint64_t offset) {
  const std::uint32_t a = 1099087573U * (static_cast<std::uint32_t>(seed) ^ 0xAAD26B49U);
  const std::uint32_t b = 2591861531U * (static_cast<std::uint32_t>(seed >> 32) ^ 0xF7DCEFDDU);
  RandomState state{6615241U + a + b + detail::xorwow_increment * static_cast<std::uint32_t>(offset),
                    {123456789U + a, 362436069U ^ a, 521288629U + b, 88675123U ^ b, 5783321U + a}};
  detail::extend(detail::jump_over_sequences(sequence, false), offset, 0).apply(state.words);
  return state;
}

}  // namespace fringekit
