#include "arrays.hpp"
#include "fringekit/random/xorwow.hpp"
#include "kernels.hpp"

namespace fringekit::python {
namespace {

/// Python holds states as rows of words, the counter first.
constexpr int state_words = sizeof(RandomState) / sizeof(std::uint32_t);

/// Real values are uniform, and complex ones are pairs of normal deviates.
template <class Value>
struct Draw {
  Array<const std::uint32_t**> before;
  Array<std::uint32_t**> after;
  Array<Value**> values;  ///< (draw, state).

  KOKKOS_FUNCTION void operator()(Index index) const {
    RandomState state;
    state.counter = before(index, 0);
    for (int k = 1; k < state_words; ++k) state.words[k - 1] = before(index, k);
    for (std::size_t draw = 0; draw < values.extent(0); ++draw) values(draw, index) = next(state);
    after(index, 0) = state.counter;
    for (int k = 1; k < state_words; ++k) after(index, k) = state.words[k - 1];
  }

  KOKKOS_FUNCTION static Value next(RandomState& state) {
    if constexpr (Precision<Value>) {
      return draw_uniform<Value>(state);
    } else {
      return draw_normal_pair<RealOf<Value>>(state);
    }
  }
};

template <class Value>
void draw(Stream stream, const Tensor& states, const Tensor& values, const Tensor& next_states) {
  const Index count = extent_of("states", states, 0), draws = extent_of("the values", values, 0);
  run_on_arrays(stream, [&](Call& call) {
    Kokkos::parallel_for("fringekit::python::draw", detail::Range<Exec>(call.exec(), 0, count),
                         Draw<Value>{call.input<std::uint32_t**>("states", states, count, state_words),
                                     call.output<std::uint32_t**>("states", next_states, count, state_words),
                                     call.output<Value**>("the values", values, draws, count)});
  });
}

void seed_states(Stream stream, std::uint64_t seed, std::uint64_t first_sequence, std::uint64_t sequence_step,
                 std::uint64_t offset, const Tensor& states) {
  const Index count = extent_of("states", states, 0);
  run_on_arrays(stream, [&](Call& call) {
    std::uint32_t* const words = call.output<std::uint32_t**>("states", states, count, state_words).data();
    seed_random_states(call.exec(), RandomStreams{seed, first_sequence, sequence_step, offset},
                       RandomStates<>(reinterpret_cast<RandomState*>(words), count));
  });
}

}  // namespace

template <class Real>
void bind_random(nb::module_& kernels) {
  kernels.def("seed_states", seed_states);
  kernels.def("draw_uniform", draw<Real>);
  kernels.def("draw_normal_pairs", draw<Complex<Real>>);
}

template void bind_random<float>(nb::module_&);
template void bind_random<double>(nb::module_&);

}  // namespace fringekit::python
