#include "io/visibilities/column/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <regex>

#include "fringekit/core/error.hpp"
#include "io/files/checksum.hpp"
#include "io/text/fields.hpp"
#include "io/visibilities/column/stopped_run.hpp"
#include "io/visibilities/part_choice.hpp"

namespace fringekit::detail {
namespace {

bool is_plain_name(const std::string& name) {
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, plain);
}

/// Other programs take these columns for the observation, whoever wrote them.
bool is_data_name(const std::string& name) {
  return lower_case(name) == "data" || lower_case(name) == "corrected_data";
}

/// A name that merely has the word in it, such as MODEL_SUBTRACTED, may mean the opposite.
bool is_model_name(const std::string& name) {
  static const std::regex pattern("model(_data)?(_?[0-9]+)?");
  return std::regex_match(lower_case(name), pattern);
}

/// Whether a run's effect is in the column.
enum class Presence {
  absent,
  present,
  alike,  ///< That of a run with the same model, but other options or coordinates, is.
  unknown
};

class Planner {
 public:
  Planner(const std::shared_ptr<VisibilityFile>& file, const ColumnUpdate& update, ColumnPlan& plan)
      : file_(*file),
        file_update_(dynamic_cast<FileUpdate&>(*file)),
        update_(update),
        plan_(plan),
        run_(plan.run),
        history_(plan.history),
        stored_(*file, plan.precision),
        exists_(file->has(plan.column)),
        resumes_(update.earlier == EarlierRun::resume),
        overwrites_(update.overwrite || update.earlier == EarlierRun::discard) {
    const ColumnNotes notes = exists_ ? file_update_.notes(plan.column) : ColumnNotes{};
    history_ = ColumnHistory(notes, file_.parts.size());
    if (resumes_) require_known_format();
    choose(file, notes.mark);
  }

  void decide() {
    find_virtual_models();
    plan_.progress = Progress(run_);
    plan_.work = history_.unfinished ? meet_unfinished_run() : meet_finished_runs();
    if (plan_.work == ColumnWork::none || plan_.work == ColumnWork::confirm) return;
    if (plan_.work == ColumnWork::start && !run_.first_release) {
      require_values();
      for (std::size_t part = 0; part < file_.parts.size(); ++part) {
        if (filling(part) == Filling::none) history_.parts[part].entries = {Entry{}};
      }
    }
    for (std::size_t part = 0; part < file_.parts.size(); ++part) {
      if (is_chosen(part)) continue;
      const bool blank = history_.parts[part].ends_with(Action::blank);
      if (blank && run_.action == Action::derive) require_whole_source(part);
      plan_.keeps_values = plan_.keeps_values || !blank;
    }
    const auto is_blank = [&](std::size_t part) { return history_.parts[part].ends_with(Action::blank); };
    plan_.risks_nothing =
        run_.action == Action::write && is_model_name(plan_.column) && std::ranges::all_of(run_.parts, is_blank);
    history_.unfinished = run_;
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const { refuse(plan_.column, fault); }
  [[noreturn]] void refuse(const std::string& column, const std::string& fault) const {
    throw InputError(fmt::format("{}: the column {} {}", file_.name, column, fault));
  }

  /// Is empty in a file of one part.
  std::string where(std::size_t part) const {
    const VisibilityHeader& header = file_.parts[part].header;
    return file_.parts.size() > 1 ? fmt::format(" in field {}, window {}", field_label(header), header.window) : "";
  }

  bool is_chosen(std::size_t part) const { return std::ranges::binary_search(run_.parts, part); }
  bool is_this_run(const Entry& entry) const { return entry.action == run_.action && entry.run == run_.id; }

  Filling filling(std::size_t part) {
    const auto [known, is_new] = fillings_.try_emplace(part, Filling::none);
    if (is_new && exists_) known->second = file_update_.filling(plan_.column, part);
    return known->second;
  }

  /// Of a part of the column, as it is or as it was before an unfinished run that is intact.
  std::uint64_t checksum(std::size_t part) {
    const auto [known, is_new] = checksums_.try_emplace(part, unchecked - 1);
    if (is_new && filling(part) == Filling::all) {
      known->second = stored_.checksum(plan_.column, part, 0, stored_.rows(part));
    }
    return known->second;
  }

  bool source_has(std::size_t part, std::int64_t rows, std::uint64_t checksum) const {
    require_whole_source(part);
    return stored_.checksum(plan_.source, part, 0, rows) == checksum;
  }

  /// A part's history, without the runs that were undone by restoring it.
  const PartHistory& rewound(std::size_t part) {
    PartHistory& history = history_.parts[part];
    if (!history.entries.empty()) history.rewind(checksum(part));
    return history;
  }

  void require_known_format() const {
    if (history_.format == restart_format || history_.format == "v1") return;
    refuse(
        fmt::format("has restart records of format {}, and this fringekit knows {}; resume with the version that "
                    "made them, or write the column anew with --overwrite",
                    excerpt(history_.format), restart_format));
  }

  void choose(const std::shared_ptr<VisibilityFile>& file, const std::string& mark) {
    // The first release had no choice of fields, and predicted them all.
    const bool repeats_first_release =
        resumes_ && (mark.ends_with(run_.name("v1")) || (history_.unfinished && history_.unfinished->first_release &&
                                                         history_.unfinished->name() == run_.name()));
    run_.parts = choose_usable_parts(file, update_, repeats_first_release);
  }

  void find_virtual_models() {
    for (const int field : file_update_.fields_with_virtual_model()) {
      bool some = false, all = true;
      for (std::size_t part = 0; part < file_.parts.size(); ++part) {
        if (file_.parts[part].header.field != field) continue;
        some = some || is_chosen(part);
        all = all && is_chosen(part);
      }
      if (!some) continue;
      if (!all || is_in_place(run_.action)) {
        refuse(fmt::format(
            "is hidden in CASA by a virtual model of field {}; replace that with --mode write in every window, or "
            "remove it with CASA's delmod",
            field));
      }
      plan_.fields_with_virtual_model.push_back(field);
    }
  }

  // Values that are not there.

  void require_whole_source(std::size_t part) const {
    if (file_update_.filling(plan_.source, part) == Filling::all) return;
    refuse(plan_.source, fmt::format("has rows without values{}; name another column with --from", where(part)));
  }

  void require_values() {
    if (plan_.source.empty()) return;
    const bool derives = run_.action == Action::derive;
    // A model may be built up from nothing.
    const bool builds_model = run_.action == Action::add && !is_data_name(plan_.column);
    const std::string advice = fmt::format("; to store the data {} the model in it, give --from DATA",
                                           update_.mode == ColumnMode::add ? "plus" : "minus");
    if (!derives && !exists_ && !builds_model) refuse("does not exist" + advice);
    ColumnHistory of_source = derives ? ColumnHistory(file_update_.notes(plan_.source), file_.parts.size()) : history_;
    for (const std::size_t part : run_.parts) {
      if (derives) {
        require_whole_source(part);
      } else if (builds_model && (filling(part) != Filling::some || is_model_name(plan_.column))) {
        continue;
      } else if (filling(part) != Filling::all) {
        refuse("has rows without values" + where(part) + (plan_.column == "DATA" ? "" : advice));
      }
      const PartHistory& past = of_source.parts[part];
      // Zeros are values if `predict` computed them. Their checksum is 0.
      const bool computed_zeros = !past.entries.empty() && !past.ends_with(Action::blank) &&
                                  (past.entries.back().after == 0 || past.entries.back().after == unchecked);
      if (plan_.source != "DATA" && !computed_zeros && stored_.was_never_filled(plan_.source, part)) {
        refuse(plan_.source, "holds only zeros" + where(part) + (derives ? "; name another with --from" : advice));
      }
    }
  }

  // Runs that were finished.

  Presence presence(std::size_t part, bool in_script) {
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

  const char* done() const { return run_.model.action == Action::add ? "added" : "subtracted"; }

  /// A script may have gone on to add or subtract the same model in the source itself.
  void require_source_without_model() {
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

  /// The entry that began the part's values, if only `predict` has changed them since.
  const Entry* unbroken_origin(std::size_t part) {
    if (history_.parts[part].origin() == nullptr) return nullptr;
    const PartHistory& history = rewound(part);
    const std::size_t unbroken = history.unbroken(checksum(part));
    const Entry* const origin = history.origin();
    return unbroken > 0 && origin == &history.entries[history.entries.size() - unbroken] ? origin : nullptr;
  }

  /// Whether this run replaced the part's values, from the source as it still is.
  bool began_part(std::size_t part) {
    const Entry* const claimed = history_.parts[part].origin();
    if (claimed == nullptr || !is_this_run(*claimed)) return false;
    const Entry* const origin = unbroken_origin(part);
    return origin != nullptr && (run_.action == Action::write || source_has(part, stored_.rows(part), origin->before));
  }

  bool holds_result(std::size_t part) {
    const auto& entries = history_.parts[part].entries;
    if (entries.empty()) return false;
    // What later runs did to data is kept, but a model is written again, since a script may use it before they come.
    if (!is_this_run(entries.back()))
      return (run_.action == Action::derive || is_data_name(plan_.column)) && began_part(part);
    // A model that cannot be checked is written again, where that loses nothing.
    return entries.back().after == unchecked ? !is_model_name(plan_.column) : began_part(part);
  }

  /// Whether replacing a part's values loses only what can be computed again.
  bool is_replaceable(std::size_t part) {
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

  void require_replaceable() {
    if (overwrites_) return;
    for (const std::size_t part : run_.parts) {
      if (is_replaceable(part)) continue;
      if (const Entry* const origin = unbroken_origin(part);
          origin != nullptr && is_this_run(*origin) && !began_part(part)) {
        refuse(fmt::format("was made from {}, which has changed since{}; give --overwrite to make it again",
                           plan_.source, where(part)));
      }
      refuse(
          fmt::format("holds values{} that are not known to be a model; give --overwrite to replace them, or "
                      "choose another --column",
                      where(part)));
    }
  }

  ColumnWork meet_finished_runs() {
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

  // A run that was stopped.

  /// Whether the column has been put back as it was at some time before the stopped run.
  bool was_restored(const StoppedRun& found) {
    if (found.progress() && found.read_from(plan_.column)) return true;
    return std::ranges::all_of(history_.unfinished->parts, [&](std::size_t part) {
      return std::ranges::any_of(history_.parts[part].entries, [&](const Entry& entry) {
        return entry.after == checksum(part) || (is_in_place(entry.action) && entry.before == checksum(part));
      });
    });
  }

  /// Whether this run is an earlier step of the script whose later one was stopped.
  bool is_earlier_step(const StoppedRun& found) {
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

  /// A script that writes several models to one column in turn must write each again.
  bool wrote_before_stopped_write() {
    if (history_.unfinished->action != Action::write || is_data_name(plan_.column)) return false;
    return std::ranges::all_of(run_.parts, [&](std::size_t part) {
      return std::ranges::any_of(history_.parts[part].entries, [&](const Entry& entry) { return is_this_run(entry); });
    });
  }

  ColumnWork give_up_stopped_run() {
    for (const std::size_t part : history_.unfinished->parts) {
      if (is_chosen(part)) continue;
      refuse(fmt::format("is unfinished{}; finish that with --resume, or choose it too with --field and --window",
                         where(part)));
    }
    return ColumnWork::start;
  }

  ColumnWork resume(Progress progress) {
    plan_.progress = std::move(progress);
    run_.first_release = history_.unfinished->first_release;
    return history_.format == restart_format ? ColumnWork::resume : ColumnWork::start;
  }

  ColumnWork meet_unfinished_run() {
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

  VisibilityFile& file_;
  FileUpdate& file_update_;
  const ColumnUpdate& update_;
  ColumnPlan& plan_;
  Run& run_;
  ColumnHistory& history_;
  StoredRows stored_;
  bool exists_, resumes_, overwrites_;
  std::map<std::size_t, Filling> fillings_;
  std::map<std::size_t, std::uint64_t> checksums_;
};

std::string source_named(const VisibilityFile& file, const std::string& typed) {
  std::string source = column_named(file, typed);
  if (!file.has(source)) {
    throw InputError(fmt::format("{}: --from is {}; expected one of its columns: {}", file.name, excerpt(typed),
                                 fmt::join(file.columns, ", ")));
  }
  return source;
}

}  // namespace

ColumnPlan plan_update(const std::shared_ptr<VisibilityFile>& file, const ColumnUpdate& update) {
  ColumnPlan plan;
  plan.column = target_named(*file, update.column);
  if (!is_plain_name(plan.column)) {
    throw InputError(fmt::format("the column's name is '{}'; expected up to 64 letters, digits and _", plan.column));
  }
  if (!update.from.empty() && update.mode == ColumnMode::write) {
    throw InputError("--from names the values that the model joins, and so needs --mode subtract or --mode add");
  }
  Checksum id = Checksum().add(update.identity);
  if (update.mode != ColumnMode::write) {
    plan.source = update.from.empty() ? plan.column : source_named(*file, update.from);
    plan.run.action = update.mode == ColumnMode::add ? Action::add : Action::subtract;
    plan.run.model = {plan.run.action, id.value};
    for (const std::string& alias : update.model_aliases) plan.run.model.aliases.push_back(Checksum().add(alias).value);
  }
  const bool derives = !plan.source.empty() && plan.source != plan.column;
  if (derives) {
    if (file->is_unfinished(plan.source)) throw InputError(file->unfinished_text(plan.source));
    id.add(update.mode == ColumnMode::add ? " added to " : " subtracted from ").add(plan.source);
    plan.run.action = Action::derive;
  }
  plan.run.id = id.value;
  plan.precision = dynamic_cast<FileUpdate&>(*file).set_target(plan.column, derives ? plan.source : "");
  Planner(file, update, plan).decide();
  return plan;
}

}  // namespace fringekit::detail
