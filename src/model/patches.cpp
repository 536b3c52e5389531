#include "fringekit/model/patches.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "fringekit/core/error.hpp"

namespace fringekit {
namespace {

std::vector<std::string> names_in(std::string_view list) {
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  std::vector<std::string> names;
  for (std::size_t first = 0, end = 0; first <= list.size(); first = end + 1) {
    end = std::min(list.find(',', first), list.size());
    std::string& name = names.emplace_back(list.substr(first, end - first));
    name.erase(name.find_last_not_of(' ') + 1);
    name.erase(0, name.find_first_not_of(' '));
  }
  return names;
}

bool fits(const std::string& name, const std::string& patch) {
  return name == patch || fnmatch(name.c_str(), patch.c_str(), 0) == 0;
}

}  // namespace

bool lists_patch(std::string_view list, const std::string& patch) {
  return list == patch || std::ranges::any_of(names_in(list), [&](const auto& name) { return fits(name, patch); });
}

void select_patches(Sky& sky, const std::vector<std::string>& lists) {
  if (lists.empty()) return;
  std::map<std::string, bool> was_found;
  for (const std::string& list : lists) {
    for (const std::string& name : names_in(list)) was_found[name] = false;
  }
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> shown;
  Sky kept;
  for (std::int64_t index = 0; index < sky.size(); ++index) {
    const Source source = sky.named(index);
    const std::string& patch = patch_of(source);
    if (shown.size() < most_shown && std::ranges::count(shown, patch) == 0) shown.push_back(patch);
    bool is_wanted = false;
    for (auto& [name, found] : was_found) {
      if (fits(name, patch)) is_wanted = found = true;
    }
    if (is_wanted) index < std::ssize(sky.sources) ? kept.sources.push_back(source) : kept.arrays.push_back(source);
  }
  for (const auto& [name, found] : was_found) {
    if (found) continue;
    throw InputError(fmt::format("no source of the sky is in the patch '{}'; its patches {}: {}", name,
                                 shown.size() < most_shown ? "are" : "start with", fmt::join(shown, ", ")));
  }
  sky = std::move(kept);
}

}  // namespace fringekit
