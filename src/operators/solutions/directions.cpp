#include "operators/solutions/directions.hpp"

#include <algorithm>
#include <map>

#include "core/message.hpp"
#include "fringekit/model/patches.hpp"

namespace fringekit::detail {
namespace {

std::int64_t entry_for(const Solutions& solutions, const SolutionTable& table, const std::string& patch) {
  const std::vector<std::string>& all = table.directions;
  if (all.size() < 2) return 0;
  const auto has_patch = [&](const std::string& direction) { return lists_patch(direction, patch); };
  const auto first = std::ranges::find_if(all, has_patch);
  require(first != all.end(), solutions.name, ": ", table.name, " has no direction for the patch '", patch, "'; its ",
          all.size(), " directions start with ", all[0], " and ", all[1],
          "; choose the patches that it has with --patch or sky.patches");
  if (const auto second = std::find_if(first + 1, all.end(), has_patch); second != all.end()) {
    throw InputError(message(solutions.name, ": ", table.name, " has the patch '", patch, "' in two directions, ",
                             *first, " and ", *second));
  }
  return first - all.begin();
}

}  // namespace

bool has_several_directions(const Solutions& solutions) {
  return std::ranges::any_of(solutions.tables, [](const SolutionTable& table) { return table.directions.size() > 1; });
}

SkyDirections directions_of(const Solutions& solutions, std::int64_t sources,
                            const std::function<const Source&(std::int64_t)>& source_at) {
  if (sources == 0 || !has_several_directions(solutions)) return {{DirectionEntries(solutions.tables.size())}, {}};
  SkyDirections directions;
  std::map<std::string, std::int32_t> of_patch;
  for (std::int64_t index = 0; index < sources; ++index) {
    const auto [found, is_new] = of_patch.try_emplace(patch_of(source_at(index)));
    if (is_new) {
      DirectionEntries own;
      for (const SolutionTable& table : solutions.tables) own.push_back(entry_for(solutions, table, found->first));
      std::vector<DirectionEntries>& known = directions.entries;
      found->second = static_cast<std::int32_t>(std::ranges::find(known, own) - known.begin());
      if (found->second == std::ssize(known)) known.push_back(own);
    }
    directions.of_source.push_back(found->second);
  }
  if (directions.entries.size() == 1) directions.of_source = {};
  return directions;
}

}  // namespace fringekit::detail
