#include "fuzz/readers.hpp"
#include "io/text/fixture.hpp"

namespace fringekit::test {
namespace {

using FuzzSeeds = TextTest;

// A seed that is refused leaves the fuzzer at the first line of its reader.
TEST_F(FuzzSeeds, AreAllAccepted) {
  for (const auto& seed : std::filesystem::directory_iterator(FRINGEKIT_FUZZ_SEEDS)) {
    const std::filesystem::path own = folder / seed.path().filename();
    create_directory(own);
    EXPECT_EQ(refusal([&] { read_input(bytes_of(seed), own); }), "(accepted)") << seed;
  }
  EXPECT_GT(files_in_folder(), 0);
}

}  // namespace
}  // namespace fringekit::test
