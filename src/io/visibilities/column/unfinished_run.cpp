// What a new run does about one that was stopped: resume it, give it up, leave it alone or refuse.

#include <fmt/format.h>

#include "io/visibilities/column/planner.hpp"

namespace fringekit::detail {

bool Planner::was_restored(const StoppedRun& found) {
  if (found.progress() && found.read_from(plan_.column)) return true;
  return std::ranges::all_of(history_.unfinished->parts, [&](std::size_t part) {
    return std::ranges::any_of(history_.parts[part].entries, [&](const Entry& entry) {
      return entry.after == checksum(part) || (is_in_place(entry.action) && entry.before == checksum(part));
    });
  });
}

bool Planner::is_earlier_step(const StoppedRun& found) {
  const Run& stopped = *history_.unfinished;
  for (std::int64_t index = 0; index < std::ssize(stopped.parts); ++index) {
    const std::size_t part = stopped.parts[index];
    if (!is_chosen(part)) continue;
    if (!is_in_place(stopped.action) || found.condition() != Condition::intact) return false;
    checksums_[part] = found.checksum_before(index);
  }
  return std::ranges::all_of(run_.parts, [&](std::size_t part) {
    return is_in_place(run_.action) ? presence(part, true) == Presence::present : began_part(part);
  });
}

bool Planner::wrote_before_stopped_write() {
  if (history_.unfinished->action != Action::write || is_data_name(plan_.column)) return false;
  return std::ranges::all_of(run_.parts, [&](std::size_t part) {
    return std::ranges::any_of(history_.parts[part].entries, [&](const Entry& entry) { return is_this_run(entry); });
  });
}

ColumnWork Planner::give_up_stopped_run() {
  for (const std::size_t part : history_.unfinished->parts) {
    if (is_chosen(part)) continue;
    refuse(fmt::format("is unfinished{}; finish that with --resume, or choose it too with --field and --window",
                       where(part)));
  }
  return ColumnWork::start;
}

ColumnWork Planner::resume(Progress progress) {
  plan_.progress = std::move(progress);
  run_.first_release = history_.unfinished->first_release;
  return history_.format == restart_format ? ColumnWork::resume : ColumnWork::start;
}

ColumnWork Planner::meet_unfinished_run() {
  const Run stopped = *history_.unfinished;
  const bool replaces = !is_in_place(run_.action);
  if (replaces && overwrites_ && !resumes_) return give_up_stopped_run();

  const StoppedRun found(file_, stored_, plan_.column, history_);
  const Condition condition = found.condition();
  if (condition != Condition::intact && is_in_place(stopped.action) && was_restored(found)) {
    return meet_finished_runs();
  }
  const std::string anew = ", or write the column anew with --mode write --overwrite";
  if (!resumes_) {
    if (overwrites_ && condition == Condition::changed) return give_up_stopped_run();
    refuse("is unfinished; repeat the command that was stopped with --resume" + anew);
  }

  if (stopped.name() != run_.name() || stopped.parts != run_.parts) {
    if (is_earlier_step(found)) return ColumnWork::none;
    if (replaces && overwrites_ && !stopped.first_release) return give_up_stopped_run();
    const bool may_be_data = condition == Condition::changed && !is_model_name(plan_.column);
    if (!may_be_data && wrote_before_stopped_write()) return give_up_stopped_run();
    if (condition != Condition::changed) {
      refuse("was begun with another model, mode, field or options; resume it with the same" + anew);
    }
  } else if (condition == Condition::intact) {
    if (run_.action != Action::derive) return resume(*found.progress());
    for (const std::size_t part : run_.parts) require_whole_source(part);
    if (found.read_from(plan_.source)) return resume(*found.progress());
    require_source_without_model();
    return ColumnWork::start;
  } else if (replaces && (condition == Condition::no_journal || overwrites_ || is_model_name(plan_.column))) {
    run_.first_release = stopped.first_release;
    return ColumnWork::start;
  } else if (condition == Condition::no_journal) {
    refuse("is unfinished, and its journal is missing or damaged; restore the file from a copy" + anew);
  }
  refuse(
      fmt::format("was changed by another program while it was unfinished; {}, give --overwrite in place of --resume",
                  replaces ? "to replace its values" : "if that program wrote all of it anew"));
}

}  // namespace fringekit::detail
