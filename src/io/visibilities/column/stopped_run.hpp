#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/visibilities/column/journal.hpp"

namespace fringekit::detail {

/// How a column compares with the journal of its unfinished run.
enum class Condition { intact, changed, no_journal };

/// Reads the journal of a column's unfinished run, and checks the column's values against it.
class StoppedRun {
 public:
  StoppedRun(const VisibilityFile& file, const StoredRows& stored, std::string column, const ColumnHistory& history);

  Condition condition() const { return condition_; }
  const std::optional<Progress>& progress() const { return progress_; }

  // These two need a journal.

  /// Whether a column holds the values that the run has read so far.
  bool read_from(const std::string& column) const;
  /// The checksum that the run's part number `index` had before it, if the run is in place and the column intact.
  std::uint64_t checksum_before(std::int64_t index) const;

 private:
  std::pair<std::int64_t, std::int64_t> reached(const Progress& progress, std::int64_t index) const;
  void upgrade(Progress& progress) const;
  std::vector<Progress> read_journal(const std::string& format) const;
  bool are_pending_rows_intact(const Progress& progress) const;
  bool is_intact(const Progress& progress) const;

  const VisibilityFile& file_;
  const StoredRows& stored_;
  std::string column_;
  Run run_;
  std::optional<Progress> progress_;
  Condition condition_ = Condition::no_journal;
};

/// How the first release stored the samples of a part.
SampleEncoding first_release_encoding(const VisibilityFile& file, std::size_t part);

}  // namespace fringekit::detail
