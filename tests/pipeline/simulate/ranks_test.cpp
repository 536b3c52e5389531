// The library in a program that owns MPI, without threads, and gives it some of its ranks. Run it on three.

#include <gmock/gmock.h>

#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/mpi.hpp"
#include "pipeline/simulate/fixtures.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Simulation noisy_observation() {
  Simulation simulation = small_observation();
  simulation.observation.times = 7;
  simulation.sky = random_sky(simulation.observation.phase_centre, 20, true);
  simulation.random_gains.emplace().amplitude_rms = 0.1;
  return simulation;
}

RunOptions on(MPI_Comm communicator) {
  RunOptions options;
  options.ranks = ranks_of(communicator);
  return options;
}

void expect_the_bits_of_one_rank(const RunOptions& options) {
  const Simulation simulation = noisy_observation();
  Recording shared;
  simulate(simulation, shared, options);
  ASSERT_EQ(shared.finished, options.ranks.rank() == 0);
  if (!shared.finished) return;
  EXPECT_GE(std::ssize(shared.blocks), options.ranks.count());
  EXPECT_EQ(shared.vis, record(simulation, {}).vis);
}

TEST(Ranks, SubCommunicatorsSimulateApart) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm some = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 0 : 1, -rank, &some);
  expect_the_bits_of_one_rank(on(some));
  MPI_Comm_free(&some);
}

class FailingSink : public Recording {
 public:
  explicit FailingSink(std::size_t room) : room_(room) {}

  using Recording::write;
  void write(const VisibilityBlock<float>& block) override {
    if (blocks.size() == room_) throw InputError("no more room");
    Recording::write(block);
  }

 private:
  std::size_t room_;
};

TEST(Ranks, AnErrorAnywhereIsThrownEverywhereAndTheRanksStayUsable) {
  const Simulation simulation = noisy_observation();
  RunOptions options = on(MPI_COMM_WORLD);
  ASSERT_GE(options.ranks.count(), 3);
  for (std::size_t room = 0; room < 3; ++room) {
    FailingSink sink(room);
    EXPECT_THAT([&] { simulate(simulation, sink, options); }, ThrowsMessage<InputError>(HasSubstr("no more room")));
  }
  const auto second_part_fails = [](std::int64_t part) { return std::make_unique<FailingSink>(part == 1 ? 0 : 99); };
  EXPECT_THAT([&] { simulate_in_parts(simulation, 2, second_part_fails, options); },
              ThrowsMessage<InputError>(HasSubstr("no more room")));

  options.progress = [&](double /*fraction*/) {
    if (options.ranks.rank() > 0) throw Error("rank " + std::to_string(options.ranks.rank()) + " gave up");
  };
  Recording sink;
  EXPECT_THAT([&] { simulate(simulation, sink, options); }, ThrowsMessage<Error>(HasSubstr("rank 1 gave up")));
  EXPECT_FALSE(sink.finished);

  options.progress = {};
  expect_the_bits_of_one_rank(options);
}

}  // namespace
}  // namespace fringekit::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
