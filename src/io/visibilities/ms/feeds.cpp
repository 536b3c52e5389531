// Reads the angles of the feeds and the offsets of their beams from a Measurement Set.

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "io/visibilities/ms/subtables.hpp"

namespace fringekit::detail::ms {
namespace {

bool are_alike(const std::array<double, 2>& a, const std::array<double, 2>& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1]) < 1e-7;
}

}  // namespace

Feeds::Feeds(const Table& feeds, const Table& main, FileOrigin origin, const Telescope& telescope)
    : named_by_feeds_(origin == FileOrigin::pyuvdata) {
  const ScalarColumn<int> antenna_of(feeds, "ANTENNA_ID"), feed_of(feeds, "FEED_ID");
  const ScalarColumn<int> window_of(feeds, "SPECTRAL_WINDOW_ID");
  for (casacore::rownr_t index = 0; index < feeds.nrow(); ++index) {
    const auto antenna = static_cast<std::size_t>(antenna_of(index));
    if (antenna >= telescope.antennas.size() || !is_placed(telescope.antennas[antenna].itrf_m)) continue;
    const std::vector<double> angles = cells_in("rad", feeds, "RECEPTOR_ANGLE", index);
    const auto kinds = cells<casacore::String>(feeds, "POLARIZATION_TYPE", index);
    if (angles.empty() || kinds.empty() || !std::isfinite(angles.front() + angles.back())) continue;
    Row row{antenna_of(index), feed_of(index), window_of(index), {angles.front(), angles.back()}};
    const bool second_first = kinds.front() == "Y" || kinds.front() == "L";
    // pyuvdata's lone feed is one of a square pair, with x east if it can be.
    if (named_by_feeds_ && angles.size() == 1 && std::abs(angles[0] - (second_first ? 0 : pi / 2)) < 1e-5) {
      row.angles[1] = pi / 2 - angles[0];
    }
    if (second_first) std::swap(row.angles[0], row.angles[1]);
    const std::vector<double> offsets = cells_in("rad", feeds, "BEAM_OFFSET", index);
    if (offsets.size() >= 2) {
      row.offset_rad = {offsets[0], offsets[1]};
      row.squints = !are_alike(row.offset_rad, {offsets[offsets.size() - 2], offsets.back()});
    }
    rows_.push_back(row);
    are_several_ = are_several_ || row.feed != rows_.front().feed;
  }
  if (!named_by_feeds_) return;
  // pyuvdata writes zeros for feeds that it knows nothing of, and older versions for all feeds.
  const casacore::TableRecord& keywords = feeds.keywordSet();
  const bool stated =
      keywords.isDefined("pyuvdata_has_feed")
          ? keywords.asBool("pyuvdata_has_feed")
          : std::any_of(rows_.begin(), rows_.end(), [](const Row& row) { return row.angles != FeedAngles{}; });
  const std::string orientation = text_keyword(main.keywordSet(), "pyuvdata_xorient");
  x_east_unstated_ = !stated && (orientation.empty() ? has_x_east(telescope.name) : means_east(orientation));
}

std::vector<const Feeds::Row*> Feeds::choose_rows(const std::set<int>& used, VisibilityHeader& header) const {
  // Some files describe the feeds of their first window alone, so any row is better than none.
  const auto fitness = [&](const Row& row) {
    return (used.count(row.feed) > 0 ? 4 : 0) + (row.window == header.window ? 2 : row.window < 0 ? 1 : 0);
  };
  std::vector<const Row*> chosen(header.telescope.antennas.size());
  for (const Row& row : rows_) {
    const Row*& best = chosen[row.antenna];
    if (best == nullptr || fitness(row) > fitness(*best)) best = &row;
  }
  for (const Row& row : rows_) {
    const Row& best = *chosen[row.antenna];
    if (fitness(row) < fitness(best)) continue;
    if (row.squints) header.beam_fault = "the two receptors of a feed have different BEAM_OFFSETs";
    if (!are_alike(row.offset_rad, best.offset_rad) || !are_alike(row.angles, best.angles)) {
      header.beam_fault =
          "an antenna's BEAM_OFFSET or RECEPTOR_ANGLE changes between the feeds or times of one field and window";
    }
  }
  return chosen;
}

void Feeds::describe(const std::set<int>& used, VisibilityFile::Part& part) const {
  VisibilityHeader& header = part.header;
  const std::vector<const Row*> chosen = choose_rows(used, header);
  const auto first = std::find_if(chosen.begin(), chosen.end(), [](const Row* row) { return row != nullptr; });
  const Row usual = first != chosen.end() ? **first : Row{};
  std::vector<FeedAngles> angles;
  angles.reserve(chosen.size());
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const Row& row = chosen[k] != nullptr ? *chosen[k] : usual;
    angles.push_back(x_east_unstated_ ? FeedAngles{pi / 2, 0} : row.angles);
    header.telescope.antennas[k].beam_offset_rad = row.offset_rad;
  }
  part.feeds = take_feeds(angles, named_by_feeds_, header);
  if (x_east_unstated_) part.feeds.stated_x_east = false;
}

}  // namespace fringekit::detail::ms
