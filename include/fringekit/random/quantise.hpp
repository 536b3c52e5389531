#pragma once

#include <cstdint>

#include "fringekit/random/xorwow.hpp"

// Dither and quantisation, with the same bits on every back end. Both work in float whatever the sample's precision.

namespace fringekit {

template <int Bits>
struct QuantisedSample {
  static_assert(Bits == 4 || Bits == 8, "fringekit: unsupported quantisation; use 4 or 8 bits");

  /// The most negative code is never used, so that the levels are symmetric.
  static constexpr int largest_level = (1 << (Bits - 1)) - 1;

  IntegerComplex<std::int8_t> level;
  bool saturated;  ///< Whether either part was beyond the largest level, or NaN, after dither and before rounding.
};

namespace detail {

/// Just under 2^-32, so that dither alone never moves a level to its neighbour.
inline constexpr float dither_scale = 65535 * 0x1p-48F;

KOKKOS_FORCEINLINE_FUNCTION float draw_symmetric_integer(RandomState& state) {
  const std::uint32_t bits = draw_bits(state);
  return static_cast<float>(static_cast<std::int32_t>(bits + (bits >> 31)));
}

}  // namespace detail

/// Uniform and symmetric about zero, within 1/2 - 2^-17. Takes one output.
KOKKOS_FORCEINLINE_FUNCTION float draw_dither(RandomState& state) {
  return detail::draw_symmetric_integer(state) * detail::dither_scale;
}

/// Rounds to the nearest level, ties to even. NaN gives the lowest level.
template <int Bits, class Real>
KOKKOS_FORCEINLINE_FUNCTION QuantisedSample<Bits> quantise(const Complex<Real>& sample) {
  detail::require_precision<Real>();
  constexpr float top = QuantisedSample<Bits>::largest_level;
  const auto real = static_cast<float>(sample.real());
  const auto imag = static_cast<float>(sample.imag());
  const auto level = [](float x) { return static_cast<std::int8_t>(std::rint(x > top ? top : x > -top ? x : -top)); };
  return {{level(real), level(imag)}, !(math::abs(real) <= top && math::abs(imag) <= top)};
}

/// The same after adding dither, by one fused multiply-add, to the real part and then to the imaginary part.
template <int Bits, class Real>
KOKKOS_FORCEINLINE_FUNCTION QuantisedSample<Bits> quantise(const Complex<Real>& sample, RandomState& state) {
  detail::require_precision<Real>();
  constexpr float scale = detail::dither_scale;
  const float real = Kokkos::fma(detail::draw_symmetric_integer(state), scale, static_cast<float>(sample.real()));
  const float imag = Kokkos::fma(detail::draw_symmetric_integer(state), scale, static_cast<float>(sample.imag()));
  return quantise<Bits>(Complex<float>(real, imag));
}

/// Two's-complement nibbles, with the real part in the high one.
KOKKOS_FORCEINLINE_FUNCTION std::uint8_t pack(const QuantisedSample<4>& sample) {
  return static_cast<std::uint8_t>((sample.level.real & 0xF) << 4 | (sample.level.imag & 0xF));
}

}  // namespace fringekit
