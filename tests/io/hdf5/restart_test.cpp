// Which blocks of a journal are trusted.

#include "io/visibilities/restart.hpp"

#include <algorithm>
#include <random>

#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

using detail::Restart;
using testing::HasSubstr;

class Journal : public ScratchTest {
 protected:
  void store(const std::string& lines, const std::string& version = "1") const {
    create_directory(restart_folder(output));
    std::ofstream(journal) << "fringekit-restart " << version << "\nidentity same\nmade-by us\n" << lines;
  }

  /// A letter for each of the first four rows.
  std::string kept() const {
    const Restart restart(output, options);
    std::string rows;
    for (std::int64_t row = 0; row < 4; ++row) rows += restart.kept().has({row, 1, 0, 1}) ? 'k' : '-';
    return rows;
  }

  const std::filesystem::path output = folder / "a.uvh5";
  const std::filesystem::path journal = restart_folder(output) / "journal";
  const RestartOptions options{true, false, "same", "us"};
  const std::string this_boot = "boot " + bytes_of("/proc/sys/kernel/random/boot_id");
};

TEST_F(Journal, BlocksThatMayNotHaveReachedTheDiskCountOnlyUntilTheSystemRestarts) {
  store(this_boot + "block 0 1 0 1\nsynced\nblock 1 1 0 1\n");
  EXPECT_EQ(kept(), "kk--");
  store("boot earlier\nblock 0 1 0 1\nsynced\nblock 1 1 0 1\n");
  EXPECT_EQ(kept(), "k---");
  store("boot earlier\nblock 0 1 0 1\nsynced\nblock 1 1 0 1\n" + this_boot + "block 2 1 0 1\nsynced\n");
  EXPECT_EQ(kept(), "k-k-");
}

TEST_F(Journal, ALineThatWasCutShortIsDroppedAndWrittenOver) {
  for (const std::string& cut : {std::string("block 1 1 0 1"), std::string("block 1 1\n"), std::string(9, '\0')}) {
    store(this_boot + "block 0 1 0 1\n" + cut);
    {
      Restart restart(output, options);
      restart.begin();
      restart.record({3, 1, 0, 1}, journal);
    }
    EXPECT_EQ(kept(), "k--k");
  }
}

TEST_F(Journal, ALaterVersionIsRefusedAndLeftAlone) {
  store("something new\n", "2");
  EXPECT_THAT(refusal([&] { kept(); }), HasSubstr("version 2 of the restart format"));
  EXPECT_THAT(bytes_of(journal), HasSubstr("something new"));
}

TEST_F(Journal, SomeoneElsesFolderIsLeftAlone) {
  create_directory(restart_folder(output));
  std::ofstream(restart_folder(output) / "thesis.tex") << "precious";
  EXPECT_THAT(refusal([&] { kept(); }), HasSubstr("is in the way"));
  EXPECT_EQ(bytes_of(restart_folder(output) / "thesis.tex"), "precious");
}

TEST(Coverage, HasARowExactlyIfItsCellsWereAddedAndNeverMore) {
  constexpr std::int64_t side = 12;
  std::mt19937 random(1);
  const auto draw = [&] {
    const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
    const std::int64_t row = below(side), channel = 3 * below(side / 3);
    return BlockRange{row, 1 + below(side - row), channel, 3 + 3 * below((side - channel) / 3)};
  };
  const auto cells_of = [](const BlockRange& range) {
    std::vector<std::int64_t> cells(range.rows * range.channels);
    for (std::int64_t k = 0; k < std::ssize(cells); ++k) {
      cells[k] = (range.first_row + k / range.channels) * side + range.first_channel + k % range.channels;
    }
    return cells;
  };
  for (int trial = 0; trial < 100; ++trial) {
    detail::Coverage coverage;
    std::vector<bool> added(side * side);
    for (int step = 0; step < 20; ++step) {
      const BlockRange range = draw(), asked = draw();
      coverage.add(range);
      for (const std::int64_t cell : cells_of(range)) added[cell] = true;
      const bool whole = std::ranges::all_of(cells_of(asked), [&](std::int64_t cell) -> bool { return added[cell]; });
      EXPECT_TRUE(coverage.has(range));
      EXPECT_TRUE(coverage.has(asked) ? whole : !whole || asked.rows > 1);
    }
  }
}

}  // namespace
}  // namespace fringekit::test
