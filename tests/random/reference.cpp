#include "fringekit/random/quantise.hpp"
#include "reference/file.hpp"
#include "support/backends.hpp"
#include "validation/random_states.hpp"

namespace fringekit::test {
namespace {

RandomStreams read_streams(const ReferenceFile& file) {
  const auto number = [&](const char* name) { return file.attribute<std::uint64_t>(name); };
  return {number("seed"), number("sequence_first"), number("sequence_step"), number("offset")};
}

template <class Real, class Exec>
void check_xorwow(Backend<Real, Exec>, const ReferenceFile& file) {
  const auto count = file.attribute<Index>("n");
  const auto draws = file.attribute<Index>("n_draws");
  const auto states = seeded_states<Exec>(read_streams(file), count);
  EXPECT_EQ(state_words(states), file.read<std::uint64_t>("/out/state"));

  const Array<std::uint32_t**, Exec> raw("raw", count, draws);
  const Array<Real**, Exec> uniform("uniform", count, draws);
  Kokkos::parallel_for(
      detail::Range<Exec>(0, count), KOKKOS_LAMBDA(Index row) {
        RandomState copy = states(row);
        for (Index k = 0; k < draws; ++k) {
          raw(row, k) = draw_bits(states(row));
          uniform(row, k) = draw_uniform<Real>(copy);
        }
      });
  EXPECT_EQ(to_host<std::uint64_t>(raw), file.read<std::uint64_t>("/out/raw"));
  EXPECT_EQ(state_words(states), file.read<std::uint64_t>("/out/state_after"));
  EXPECT_EQ(to_host<double>(uniform), file.read(std::is_same_v<Real, float> ? "/out/uniform" : "/out/uniform_double"));
}

template <class Exec>
RandomStates<Exec> read_states(const ReferenceFile& file) {
  const StateWords words = file.read<std::uint64_t>("/in/state");
  std::vector<RandomState> states(words.size() / 6);
  for (std::size_t k = 0; k < words.size(); ++k) {
    (k % 6 == 0 ? states[k / 6].counter : states[k / 6].words[k % 6 - 1]) = words[k];
  }
  if (file.has_attribute("seed")) {
    EXPECT_EQ(state_words(seeded_states<Exec>(read_streams(file), states.size())), words);
  }
  return to_device<RandomState*, Exec>(states, states.size());
}

template <int Bits>
KOKKOS_FUNCTION int packed_byte(const QuantisedSample<Bits>& sample) {
  if constexpr (Bits == 4) {
    return pack(sample);
  } else {
    return 0;
  }
}

template <int Bits, class Real, class Exec>
void check_dither(Backend<Real, Exec>, const ReferenceFile& file) {
  const Index rows = file.shape("/in/value")[0], columns = file.shape("/in/value")[1];
  const bool dithered = file.attribute<Index>("dither_enabled") != 0;
  const auto values = to_device<Complex<Real>**, Exec>(file.read<std::complex<double>>("/in/value"), rows, columns);
  const auto states = read_states<Exec>(file);
  const Array<float***, Exec> dither("dither", rows, columns, 2);
  const Array<int***, Exec> levels("levels", rows, columns, 2);
  const Array<int**, Exec> saturated("saturated", rows, columns);
  const Array<int**, Exec> packed("packed", rows, columns);
  Kokkos::parallel_for(
      detail::Range<Exec>(0, rows), KOKKOS_LAMBDA(Index row) {
        RandomState copy = states(row);
        for (Index k = 0; k < columns; ++k) {
          for (int part = 0; dithered && part < 2; ++part) dither(row, k, part) = draw_dither(copy);
          const auto sample = dithered ? quantise<Bits>(values(row, k), states(row)) : quantise<Bits>(values(row, k));
          levels(row, k, 0) = +sample.level.real;
          levels(row, k, 1) = +sample.level.imag;
          saturated(row, k) = sample.saturated ? 1 : 0;
          packed(row, k) = packed_byte(sample);
        }
      });
  EXPECT_EQ(to_host<double>(dither), file.read("/out/dither"));
  EXPECT_EQ(to_host<Index>(levels), file.read<Index>("/out/quantised"));
  EXPECT_EQ(to_host<Index>(saturated), file.read<Index>("/out/saturated"));
  EXPECT_EQ(state_words(states), file.read<std::uint64_t>("/out/state_after"));
  if (Bits == 4) {
    EXPECT_EQ(to_host<Index>(packed), file.read<Index>("/out/packed"));
  }
}

const ReferenceKind xorwow_kind("xorwow", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check_xorwow(backend, file); });
});

const ReferenceKind dither_kind("dither", [](const ReferenceFile& file) {
  const auto bits = file.attribute<Index>("bits");
  ASSERT_TRUE(bits == 4 || bits == 8);
  for_each_backend([&](auto backend) { bits == 4 ? check_dither<4>(backend, file) : check_dither<8>(backend, file); });
});

}  // namespace
}  // namespace fringekit::test
