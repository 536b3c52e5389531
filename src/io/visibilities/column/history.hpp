#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/visibilities/column/file_update.hpp"

// What `predict` has done to a column. With it a run can tell whether it was done before, and what the column holds.

namespace fringekit::detail {

/// Of the marks, histories and journals that are written. Those of the first release, v1, are read too.
inline constexpr const char* restart_format = "v2";

enum class Action {
  blank,   ///< Rows that held nothing, and were not chosen, got zeros.
  copy,    ///< Rows that were not chosen got the values of another column.
  write,   ///< The rows got a model.
  derive,  ///< The rows got the values of another column, plus or minus a model.
  add,
  subtract
};

inline bool is_in_place(Action action) { return action == Action::add || action == Action::subtract; }

/// Stands for a checksum that was never taken, as by the first release.
inline constexpr std::uint64_t unchecked = ~std::uint64_t{0};

/// A model that a run adds or subtracts, in place or as it derives the column from another.
struct JoinedModel {
  Action action = Action::blank;         ///< `add` or `subtract`, unless the run joins no model to other values.
  std::uint64_t id = 0;                  ///< That of the run which would do so in place.
  std::vector<std::uint64_t> aliases{};  ///< These stay when the options or the file's coordinates change.
};

/// What one finished run did to one part.
struct Entry {
  Action action = Action::blank;
  std::uint64_t run = 0;
  std::uint64_t before = 0;  ///< The checksum of the values that the run read, from this column or another.
  std::uint64_t after = 0;   ///< That of the values that it left.
  JoinedModel model{};
};

struct Run {
  Action action = Action::write;
  std::uint64_t id = 0;            ///< Changes with the model, but is the same for adding and subtracting it.
  std::vector<std::size_t> parts;  ///< Ascending.
  bool first_release = false;      ///< Whether that began it, so that it must go on in that release's conventions.
  JoinedModel model{};

  /// As a mark and a journal give it.
  std::string name(const std::string& format = restart_format) const;
  std::string unfinished_mark() const;
};

/// Whether a mark is that of an unfinished run that the first release began.
bool is_left_by_first_release(const std::string& mark);

/// One part's entries, the oldest first.
class PartHistory {
 public:
  std::vector<Entry> entries;

  void append(const Entry& entry);

  /// Forgets the runs that were undone, if the part has been restored to an earlier state with this checksum.
  void rewind(std::uint64_t checksum);

  /// How many of the last entries led to values with this checksum, with no other program's change in between.
  std::size_t unbroken(std::uint64_t checksum) const;

  /// The last entry that replaced the values; null if they are another program's.
  const Entry* origin() const;
  /// The last entry that added or subtracted the model as `own` does; failing that, one that did so with other options
  /// or coordinates. It is null if the opposite has been done since, unless `in_script` says that a later step is still
  /// under way.
  const Entry* standing_entry(const JoinedModel& own, bool in_script) const;

  bool ends_with(Action action) const { return !entries.empty() && entries.back().action == action; }
};

struct ColumnHistory {
  ColumnHistory() = default;
  /// A mark that has no history to go with it stands for one run on all of the file's `part_count` parts.
  ColumnHistory(const ColumnNotes& notes, std::size_t part_count);

  std::string text(std::size_t part_count) const;

  std::map<std::size_t, PartHistory> parts;
  std::optional<Run> unfinished;
  std::string format = restart_format;  ///< That of the mark.
};

}  // namespace fringekit::detail
