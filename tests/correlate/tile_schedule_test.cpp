#include "correlate/tile_schedule.hpp"

#include <gtest/gtest.h>

#include <map>

namespace fringekit::detail {
namespace {

/// The ranges of sources, by the tile's first stations and then by the part.
using Ranges = std::map<std::pair<int, int>, std::map<int, SourceRange>>;

Ranges ranges_of(const TileSchedule& schedule) {
  Ranges ranges;
  for (int rank = 0; rank < schedule.teams(); ++rank) {
    const TileJob job = schedule.job(rank);
    EXPECT_TRUE((ranges[{job.first_p, job.first_q}].emplace(job.part, job.sources).second)) << "team " << rank;
  }
  return ranges;
}

TileSchedule schedule_for(int stations, int sources, int most_parts, bool smeared, const TileSchedule::Costs& costs) {
  Pass<float> pass{};
  pass.stations = stations;
  pass.sources = sources;
  pass.most_parts = most_parts;
  pass.smeared = smeared;
  return {pass, costs,
          [&](bool diagonal, int columns) { return 0.25 + (diagonal ? 0.4 : 0.75) * columns / costs.tile; }};
}

/// A part without sources would not be written, and its old values would be added to the result.
void expect_every_source_once(const std::map<int, SourceRange>& parts, int count, int sources) {
  ASSERT_EQ(std::ssize(parts), count);
  int next_part = 0, next_source = 0;
  for (const auto& [part, range] : parts) {
    ASSERT_EQ(part, next_part++);
    ASSERT_EQ(range.begin, next_source);
    ASSERT_GT(range.end, range.begin);
    next_source = range.end;
  }
  ASSERT_EQ(next_source, sources);
}

void expect_every_term_once(const TileSchedule& schedule, int stations, int sources) {
  const Ranges ranges = ranges_of(schedule);
  const int tile = schedule.counts().tile;
  std::size_t tiles = 0;
  for (int q = 0; q < stations; q += tile) {
    for (int p = 0; p <= q && p + 1 < stations; p += tile, ++tiles) {
      const int kind = (p == q ? on_diagonal : 0) | (q + tile >= stations ? in_last_column : 0);
      ASSERT_NO_FATAL_FAILURE(expect_every_source_once(ranges.at({p, q}), schedule.counts().of_kind[kind], sources));
    }
  }
  ASSERT_EQ(ranges.size(), tiles);
}

TEST(TileSchedule, GivesEachTileEverySourceOnce) {
  for (const TileSchedule::Costs costs : {TileSchedule::Costs{32, 2, 528, 8, true},
                                          {64, 2, 264, 8, true},
                                          {32, 4, 6, 1, true},
                                          {32, 4, 264, 32, false}}) {
    for (const int stations : {2, 32, 33, 64, 65, 97, 197, 513, 1025}) {
      for (const int sources : {1, 7, 17, 25, 33, 100, 9999, 131072}) {
        for (const int most_parts : {1, 3, 32, 2048}) {
          for (const bool smeared : {false, true}) {
            ASSERT_NO_FATAL_FAILURE(
                expect_every_term_once(schedule_for(stations, sources, most_parts, smeared, costs), stations, sources))
                << stations << " stations, " << sources << " sources, " << most_parts << " parts";
          }
        }
      }
    }
  }
}

TEST(TileSchedule, ALargeArrayEndsWithShortRanges) {
  const TileSchedule schedule = schedule_for(512, 16384, 32, true, {32, 2, 528, 8, true});
  const std::map<int, SourceRange> parts = ranges_of(schedule).at({0, 0});
  const SourceRange first = parts.begin()->second, last = parts.rbegin()->second;
  EXPECT_EQ(schedule.job(schedule.teams() - 1).sources.begin, last.begin);
  EXPECT_LT(2 * (last.end - last.begin), first.end - first.begin);
}

}  // namespace
}  // namespace fringekit::detail
