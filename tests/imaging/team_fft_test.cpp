// A team of one on the host does what a GPU's team does, so the passes are tested where there is no GPU too.

#include "imaging/team_fft.hpp"

#include <gmock/gmock.h>

#include <random>

#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

struct LoneThread {
  KOKKOS_FUNCTION static int team_rank() { return 0; }
  KOKKOS_FUNCTION static void team_barrier() {}
};

template <class Real>
struct Sequence {
  detail::FftCell<Real>* cells;

  KOKKOS_FUNCTION detail::FftCell<Real> operator()(int index) const { return cells[index]; }
  KOKKOS_FUNCTION void operator()(int index, const detail::FftCell<Real>& cell) const { cells[index] = cell; }
};

template <class Real>
void expect_direct_sums(int length) {
  SCOPED_TRACE(length);
  using Cell = detail::FftCell<Real>;
  std::mt19937 generator(length);
  std::normal_distribution<Real> noise;
  std::vector<Cell> input(length), scratch(length), gathered(length), scattered(length);
  for (Cell& cell : input) {
    for (auto& lane : cell.at) lane[0] = noise(generator), lane[1] = noise(generator);
  }

  const detail::TeamFftTables<Real> tables(length);
  ASSERT_LE(std::ssize(tables.passes), tables.most_passes);
  EXPECT_LE(tables.twiddles.size() * sizeof(Complex<Real>) + tables.first_indices.size() * sizeof(int),
            tables.bytes(length));
  const detail::TeamFft<Real, 1> fft(tables.passes, tables.twiddles.data(), tables.first_indices.data());
  fft.gather(LoneThread{}, scratch.data(), Sequence<Real>{input.data()}, Sequence<Real>{gathered.data()});
  fft.scatter(LoneThread{}, scratch.data(), Sequence<Real>{input.data()}, Sequence<Real>{scattered.data()});

  std::vector<std::complex<double>> expected, by_gather, by_scatter;
  for (int probe = 0; probe < 24; ++probe) {
    const int index = probe * 131 % length, lane = probe % Cell::lanes;
    const auto number = [lane](const Cell& cell) { return std::complex<double>(cell.at[lane][0], cell.at[lane][1]); };
    std::complex<long double> sum;
    for (int k = 0; k < length; ++k) sum += number(input[k]) * std::polar(1.0, 2 * pi * (k * index % length) / length);
    expected.emplace_back(sum);
    by_gather.push_back(number(gathered[index]));
    by_scatter.push_back(number(scattered[index]));
  }
  const double tolerance = std::is_same_v<Real, float> ? 2.5e-7 : 1e-15;
  EXPECT_LE(relative_l2_error(by_gather, expected), tolerance);
  EXPECT_LE(relative_l2_error(by_scatter, expected), tolerance);
}

TEST(TeamFft, MatchesDirectSumsAtEveryLengthOfGrid) {
  for (const int odd : {1, 3, 5, 7, 9, 25, 27, 45}) {
    for (int length = 64 * odd; length <= 12288; length *= 2) {
      expect_direct_sums<float>(length);
      expect_direct_sums<double>(length);
    }
  }
}

}  // namespace
}  // namespace fringekit::test
