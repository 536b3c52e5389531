// A mark is "unfinished" or "finished", the format, the run's action and id, and "v1" if the first release began it.
// A history starts with the format and the file's number of parts. Each entry has a line: "done", the action, the run,
// the part and the two checksums, and then the action, id and aliases of a model that it joined.
// An unfinished run adds a line with its parts.

#include "io/visibilities/column/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>

namespace fringekit::detail {
namespace {

constexpr std::array<std::string_view, 6> action_names{"blank", "copy", "write", "derive", "add", "subtract"};

std::string_view name_of(Action action) { return action_names.at(static_cast<std::size_t>(action)); }

std::string title_of(std::size_t part_count) { return fmt::format("{} {}", restart_format, part_count); }

bool read_run(std::istream& in, Run& run) {
  std::string action;
  in >> action >> std::hex >> run.id >> std::dec;
  const auto place = std::ranges::find(action_names, action) - action_names.begin();
  if (!in || place == std::ssize(action_names)) return false;
  run.action = static_cast<Action>(place);
  return true;
}

/// For a run of which only the action and the id are known.
Entry entry_for(Action action, std::uint64_t id, std::uint64_t before, std::uint64_t after) {
  return {action, id, before, after, is_in_place(action) ? JoinedModel{action, id} : JoinedModel{}};
}

/// Returns false if the text is missing or damaged, or is that of a file with other parts.
bool read_lines(const std::string& text, std::size_t part_count, ColumnHistory& history) {
  std::istringstream lines(text);
  std::string line;
  if (!std::getline(lines, line) || line != title_of(part_count)) return false;
  while (std::getline(lines, line)) {
    std::istringstream in(line);
    std::string kind;
    Run run;
    if (!read_run(in >> kind, run)) return false;
    std::size_t part = 0;
    if (kind == "done") {
      Entry entry = entry_for(run.action, run.id, 0, 0);
      if (!(in >> part >> std::hex >> entry.before >> entry.after) || part >= part_count) return false;
      if (Run joining; read_run(in, joining)) entry.model = {joining.action, joining.id};
      for (std::uint64_t alias = 0; in >> std::hex >> alias;) entry.model.aliases.push_back(alias);
      history.parts[part].entries.push_back(entry);
      continue;
    }
    while (in >> part) run.parts.push_back(part);
    if (run.parts.empty() || !std::ranges::is_sorted(run.parts) || run.parts.back() >= part_count) return false;
    history.unfinished = run;
  }
  return true;
}

}  // namespace

std::string Run::name(const std::string& format) const {
  return fmt::format("{} {} {:016x}", format, name_of(action), id);
}

std::string Run::unfinished_mark() const { return "unfinished " + name() + (first_release ? " v1" : ""); }

bool is_left_by_first_release(const std::string& mark) {
  return mark.starts_with("unfinished") && mark.find(" v1") != std::string::npos;
}

void PartHistory::append(const Entry& entry) {
  if (is_in_place(entry.action)) {
    rewind(entry.before);
    if (!entries.empty() && is_in_place(entries.back().action) && entries.back().after == unchecked) {
      entries.back().after = entry.before;
    }
  } else {
    // What was added or subtracted is gone. The runs that wrote are kept, so that a script of them can be repeated.
    constexpr std::ptrdiff_t most_kept = 64;
    std::erase_if(entries, [&](const Entry& old) { return old.action != Action::write || old.run == entry.run; });
    if (std::ssize(entries) > most_kept) entries.erase(entries.begin(), entries.end() - most_kept);
  }
  entries.push_back(entry);
}

void PartHistory::rewind(std::uint64_t checksum) {
  for (std::size_t count = entries.size(); count > 0; --count) {
    const Entry& entry = entries[count - 1];
    if (entry.after == checksum) return entries.resize(count);
    if (!is_in_place(entry.action)) return;
    if (entry.before == checksum) return entries.resize(count - 1);
  }
}

std::size_t PartHistory::unbroken(std::uint64_t checksum) const {
  std::size_t count = 0;
  for (auto entry = entries.rbegin(); entry != entries.rend() && entry->after == checksum; ++entry) {
    ++count;
    if (!is_in_place(entry->action) || entry->before == unchecked) break;
    checksum = entry->before;
  }
  return count;
}

const Entry* PartHistory::standing_entry(const JoinedModel& own, bool in_script) const {
  const auto last_standing = [&](const auto& is_alike, bool despite_opposite) -> const Entry* {
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      const bool alike = is_in_place(entry->model.action) && is_alike(entry->model);
      if (alike && entry->model.action == own.action) return &*entry;
      if (!is_in_place(entry->action) || (alike && !despite_opposite)) break;
    }
    return nullptr;
  };
  const auto is_same = [&](const JoinedModel& model) { return model.id == own.id; };
  if (const Entry* const same = last_standing(is_same, in_script)) return same;
  // Each alias is followed by itself, since one patch may have been taken back while another stands.
  for (const std::uint64_t alias : own.aliases) {
    const auto has_alias = [&](const JoinedModel& model) { return std::ranges::count(model.aliases, alias) > 0; };
    const Entry* const alike = last_standing(has_alias, in_script);
    if (alike == nullptr) continue;
    // A script that took this run back and made it with other options is past this step.
    const Entry* const earlier = last_standing(is_same, true);
    return earlier != nullptr ? earlier : alike;
  }
  return nullptr;
}

const Entry* PartHistory::origin() const {
  const auto found =
      std::find_if(entries.rbegin(), entries.rend(), [](const Entry& e) { return !is_in_place(e.action); });
  return found != entries.rend() ? &*found : nullptr;
}

ColumnHistory::ColumnHistory(const ColumnNotes& notes, std::size_t part_count) {
  const bool readable = read_lines(notes.history, part_count, *this);
  if (!readable) *this = {};
  std::istringstream mark(notes.mark);
  std::string state;
  Run marked{Action::subtract, 0, std::vector<std::size_t>(part_count)};
  std::iota(marked.parts.begin(), marked.parts.end(), 0);
  read_run(mark >> state >> format, marked);
  marked.first_release = is_left_by_first_release(notes.mark);

  if (unfinished && state == "unfinished" && unfinished->name() == marked.name(format)) {
    unfinished->first_release = marked.first_release;
    return;
  }
  if (unfinished) {
    // Its mark was taken off by other means, so no checksum may be found to match.
    for (const std::size_t part : unfinished->parts)
      parts[part].append(entry_for(unfinished->action, unfinished->id, 1, 1));
    unfinished.reset();
  }
  if (state == "unfinished") {
    unfinished = marked;
  } else if (!state.empty() && (!readable || format != restart_format)) {
    // Only a run of the first release is known to have covered every part.
    const Entry entry = entry_for(marked.action, format == "v1" ? marked.id : 0, unchecked, unchecked);
    for (const std::size_t part : marked.parts) parts[part].entries.push_back(entry);
  }
}

std::string ColumnHistory::text(std::size_t part_count) const {
  std::string text = title_of(part_count) + '\n';
  for (const auto& [part, history] : parts) {
    for (const Entry& entry : history.entries) {
      text +=
          fmt::format("done {} {:x} {} {:x} {:x}", name_of(entry.action), entry.run, part, entry.before, entry.after);
      if (const JoinedModel& model = entry.model; is_in_place(model.action)) {
        text += fmt::format(" {} {:x} {:x}", name_of(model.action), model.id, fmt::join(model.aliases, " "));
      }
      text += '\n';
    }
  }
  if (!unfinished) return text;
  return text + fmt::format("unfinished {} {:x} {}\n", name_of(unfinished->action), unfinished->id,
                            fmt::join(unfinished->parts, " "));
}

}  // namespace fringekit::detail
