// How the kernels for Hopper GPUs share out their work. These need no GPU.

#include <gtest/gtest.h>

#include <map>

#include "correlate/small_array_blocks.hpp"
#include "correlate/square_cut.hpp"

namespace fringekit::detail {
namespace {

/// How often each pair is taken, in either order.
class PairCounts {
 public:
  void add(int one, int other) { ++counts_[std::minmax(one, other)]; }

  void expect_each_once(int size) const {
    EXPECT_EQ(counts_.size(), static_cast<std::size_t>(size));
    for (const auto& [pair, count] : counts_) ASSERT_EQ(count, 1) << pair.first << " " << pair.second;
  }

 private:
  std::map<std::pair<int, int>, int> counts_;
};

TEST(Staircases, HaveEachBaselineOnce) {
  for (int groups = 1; groups <= 16; ++groups) {
    PairCounts counts;
    for (int index = 0; index < groups * groups; ++index) {
      for (int k = 0; k < Staircase::size; ++k) {
        const auto [one, other] = Staircase::nth(index, groups).stations(k);
        ASSERT_LT(std::max(one, other), 8 * groups);
        if (one != other) counts.add(one, other);
      }
    }
    counts.expect_each_once(4 * groups * (8 * groups - 1));
  }
}

TEST(Staircases, CrewsFitATeamAndNoSliceIsEmpty) {
  for (const int threads : {256, 384}) {
    for (int groups = 1; groups <= 16; ++groups) {
      for (const bool smeared : {false, true}) {
        const int most_crews = threads / std::max(groups, 4);
        const StaircaseCrews crews(groups, threads, most_crews, smeared);
        EXPECT_TRUE(crews.count >= 1 && crews.count <= most_crews && crews.count * crews.size <= threads) << groups;
        EXPECT_EQ(crews.slices, ceil_div(groups * groups, crews.size)) << groups;
      }
    }
  }
}

TEST(Strips, HaveEachPairOfGroupsOnce) {
  for (int groups = 1; groups <= 8; ++groups) {
    const GroupRing ring{groups};
    PairCounts counts;
    for (int group = 0; group < groups; ++group) {
      for (int nth = 0; nth < ring.strip_length(group); ++nth) counts.add(group, ring.after(group, nth));
    }
    counts.expect_each_once(groups * (groups + 1) / 2);
  }
}

template <class Real>
void expect_tiles_to_cover(int stations, int order, int sources, bool group_products) {
  using Cut = SquareCut<Real>;
  Pass<Real> pass{};
  pass.stations = stations;
  pass.order = order;
  pass.sources = sources;
  pass.most_parts = 100;
  const Cut cut(pass, 132, group_products);
  const int left_panels = Cut::left_panels * Cut::warps / cut.crews;
  SCOPED_TRACE(testing::Message() << stations << " stations of order " << order << ", " << sources << " sources");
  EXPECT_GE(cut.tiles_across * cut.right_panels * Cut::panel_rows, stations * order);
  EXPECT_GE(cut.tiles / cut.tiles_across * left_panels * Cut::panel_rows, stations * order);
  EXPECT_EQ(Cut::warps % cut.crews, 0);
  EXPECT_GE(cut.right_panels, Cut::fewest_right_panels(cut.tiles == 1));
  // A crew's warps must between them stage its right panels.
  EXPECT_LE(cut.right_panels, cut.tiles == 1 ? left_panels : Cut::warps / cut.crews);
  // Every part has a source.
  EXPECT_TRUE(cut.parts >= 1 && cut.parts <= std::min(pass.most_parts, (sources + 7) / 8));
}

TEST(SquareCut, CoversTheSquareWithTilesThatATeamCanStage) {
  for (int stations = 2; stations <= 32768; stations += 1 + stations / 300 * stations) {
    for (const int order : {1, 2}) {
      for (const int sources : {1, 33, 32768}) {
        expect_tiles_to_cover<float>(stations, order, sources, true);
        expect_tiles_to_cover<float>(stations, order, sources, false);
        expect_tiles_to_cover<double>(stations, order, sources, false);
      }
    }
  }
}

}  // namespace
}  // namespace fringekit::detail
