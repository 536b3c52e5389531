#include <complex>

#include "embedding/audit.hpp"
#include "fringekit/mpi.hpp"
#include "support/backends.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

int rank_in(MPI_Comm communicator) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

template <class Backend>
class RankSums : public testing::Test {
 protected:
  using Real = typename Backend::Real;
  using Exec = typename Backend::Exec;

  void SetUp() override {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    ASSERT_EQ(ranks, 3) << "run this program on three ranks";
  }

  const Exec exec = own_instance<Exec>();
  const int rank = rank_in(MPI_COMM_WORLD);
};

TYPED_TEST_SUITE(RankSums, Backends, );

TYPED_TEST(RankSums, AddsAnArrayLargerThanItsBufferWithoutAllocating) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const Index count = RankSum<Real, Exec>::scratch_bytes() / Index{sizeof(Real)} + 7;
  std::vector<std::complex<double>> own(count), expected(count);
  for (Index k = 0; k < count; ++k) {
    const std::complex<double> unit(static_cast<double>(k % 1009), -1);
    own[k] = (this->rank + 1.0) * unit;
    expected[k] = 3 * (1.0 + 2 + 3) * unit;  // The second sum is of three equal arrays.
  }
  const auto values = to_device<Complex<Real>**, Exec>(own, count, 1);
  RankSum<Real, Exec> plan(this->exec, MPI_COMM_WORLD);
  expect_fit_for_a_loop("sum", this->exec, [&] { plan.sum(values); });
  EXPECT_TRUE(to_host<std::complex<double>>(values) == expected);
}

TYPED_TEST(RankSums, KeepsToItsCommunicator) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  MPI_Comm odd_or_even = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, this->rank % 2, 0, &odd_or_even);
  const auto values = to_device<Real*, Exec>(std::vector<double>{1, 10.0 + this->rank}, 2);
  RankSum<Real, Exec> plan(this->exec, odd_or_even);
  plan.sum(values);
  plan.sum(Array<Real*, Exec>());
  const std::vector<double> alone{1, 11}, together{2, 22};
  EXPECT_EQ(to_host<double>(values), this->rank == 1 ? alone : together);
  MPI_Comm_free(&odd_or_even);
}

TYPED_TEST(RankSums, ThrowsOnEveryRankWhenOneIsWrong) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  using Plan = RankSum<Real, Exec>;
  Plan plan(this->exec, MPI_COMM_WORLD);
  const Array<Real*, Exec> uneven("uneven", this->rank == 2 ? 0 : 5);
  EXPECT_THROW(plan.sum(uneven), ShapeError);

  const Array<Real**, Exec> wide("wide", 4, this->rank == 1 ? 3 : 2);
  const auto columns = Kokkos::subview(wide, Kokkos::ALL, std::make_pair(0, 2));
  EXPECT_THROW(plan.sum(columns), ShapeError);
  EXPECT_THROW(Plan(this->exec, MPI_COMM_NULL), InputError);
}

}  // namespace
}  // namespace fringekit::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  Kokkos::initialize(argc, argv);
  const int status = RUN_ALL_TESTS();
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
