// What the runs that were finished mean for a new one: whether it is done already, and whether it may replace them.

#include <fmt/format.h>

#include "io/visibilities/column/planner.hpp"

namespace fringekit::detail {

Presence Planner::presence(std::size_t part, bool in_script) {
  const auto& entries = history_.parts[part].entries;
  if (!entries.empty() && entries.back().after == unchecked && entries.back().action != Action::write) {
    // No more than the last run is known, as after the first release or in a copy of some of a file's parts.
    return is_this_run(entries.back()) ? Presence::present : Presence::unknown;
  }
  // A restored column may have lost the run that undid this one, so any trace of the model calls for its checksum.
  if (history_.parts[part].standing_entry(run_.model, true) == nullptr) return Presence::absent;
  const PartHistory& history = rewound(part);
  const Entry* const entry = history.standing_entry(run_.model, in_script);
  if (entry == nullptr) return Presence::absent;
  if (entry->model.id != run_.model.id) return Presence::alike;
  const auto age = static_cast<std::size_t>(&history.entries.back() - entry);
  return age < history.unbroken(checksum(part)) ? Presence::present : Presence::unknown;
}

void Planner::require_source_without_model() {
  ColumnHistory of_source(file_update_.notes(plan_.source), file_.parts.size());
  for (const std::size_t part : run_.parts) {
    PartHistory& history = of_source.parts[part];
    if (history.standing_entry(run_.model, true) == nullptr) continue;
    require_whole_source(part);
    history.rewind(stored_.checksum(plan_.source, part, 0, stored_.rows(part)));
    if (history.standing_entry(run_.model, false) == nullptr) continue;
    refuse(plan_.source,
           fmt::format("has had this model {}{}; to do that once more, leave out --resume", done(), where(part)));
  }
}

const Entry* Planner::unbroken_origin(std::size_t part) {
  if (history_.parts[part].origin() == nullptr) return nullptr;
  const PartHistory& history = rewound(part);
  const std::size_t unbroken = history.unbroken(checksum(part));
  const Entry* const origin = history.origin();
  return unbroken > 0 && origin == &history.entries[history.entries.size() - unbroken] ? origin : nullptr;
}

bool Planner::began_part(std::size_t part) {
  const Entry* const claimed = history_.parts[part].origin();
  if (claimed == nullptr || !is_this_run(*claimed)) return false;
  const Entry* const origin = unbroken_origin(part);
  return origin != nullptr && (run_.action == Action::write || source_has(part, stored_.rows(part), origin->before));
}

bool Planner::holds_result(std::size_t part) {
  const auto& entries = history_.parts[part].entries;
  if (entries.empty()) return false;
  // What later runs did to data is kept, but a model is written again, since a script may use it before they come.
  if (!is_this_run(entries.back()))
    return (run_.action == Action::derive || is_data_name(plan_.column)) && began_part(part);
  // A model that cannot be checked is written again, where that loses nothing.
  return entries.back().after == unchecked ? !is_model_name(plan_.column) : began_part(part);
}

bool Planner::is_replaceable(std::size_t part) {
  if (filling(part) == Filling::none) return true;
  const PartHistory& history = history_.parts[part];
  const auto is_model = [](const Entry* origin) {
    return origin->action == Action::write || origin->action == Action::blank;
  };
  if (is_model_name(plan_.column)) {
    const auto subtracts = [](const Entry& entry) { return entry.action == Action::subtract; };
    const Entry* const claimed = history.origin();
    if (claimed != nullptr ? is_model(claimed) : std::ranges::none_of(history.entries, subtracts)) return true;
  }
  if (resumes_ && began_part(part) && is_this_run(history.entries.back())) return true;
  const Entry* const origin = unbroken_origin(part);
  if (origin == nullptr) return false;
  if (history.ends_with(Action::copy) && run_.action == Action::derive) {
    return source_has(part, stored_.rows(part), origin->after);
  }
  return history.ends_with(Action::blank) || (is_model(origin) && !is_data_name(plan_.column));
}

void Planner::require_replaceable() {
  if (overwrites_) return;
  for (const std::size_t part : run_.parts) {
    if (is_replaceable(part)) continue;
    if (const Entry* const origin = unbroken_origin(part);
        origin != nullptr && is_this_run(*origin) && !began_part(part)) {
      refuse(fmt::format("was made from {}, which has changed since{}; give --overwrite to make it again", plan_.source,
                         where(part)));
    }
    refuse(
        fmt::format("holds values{} that are not known to be a model; give --overwrite to replace them, or "
                    "choose another --column",
                    where(part)));
  }
}

ColumnWork Planner::meet_finished_runs() {
  if (!is_in_place(run_.action)) {
    const auto holds = [&](std::size_t part) { return holds_result(part); };
    if (resumes_ && plan_.fields_with_virtual_model.empty() && std::ranges::all_of(run_.parts, holds)) {
      return ColumnWork::none;
    }
    if (resumes_ && run_.action == Action::derive) require_source_without_model();
    require_replaceable();
    return ColumnWork::start;
  }
  if (!resumes_) return ColumnWork::start;
  const Presence first = presence(run_.parts.front(), false);
  for (const std::size_t part : run_.parts) {
    const Presence found = presence(part, false);
    if (found == Presence::alike) {
      refuse(
          fmt::format("has had the same model {}{}, with other options or when the file had other rows or "
                      "coordinates; to do that once more, leave out --resume",
                      done(), where(part)));
    }
    if (found == Presence::unknown) {
      refuse(fmt::format(
          "was changed{0} by another program or an earlier fringekit, so it is not known whether this model is {1} "
          "in its present values; if it is not, repeat the command without --resume",
          where(part), done()));
    }
    if (found == first) continue;
    refuse(fmt::format("has this model {}{} but not{}; choose what is left with --field and --window", done(),
                       where(found == Presence::present ? part : run_.parts.front()),
                       where(found == Presence::present ? run_.parts.front() : part)));
  }
  if (first == Presence::absent) return ColumnWork::start;
  bool confirms = false;
  for (const std::size_t part : run_.parts) {
    Entry& last = history_.parts[part].entries.back();
    if (last.after != unchecked) continue;
    last.after = checksum(part);
    last.model = run_.model;
    confirms = true;
  }
  return confirms ? ColumnWork::confirm : ColumnWork::none;
}

}  // namespace fringekit::detail
