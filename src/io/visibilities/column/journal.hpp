#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/visibilities/column/history.hpp"
#include "io/visibilities/column/stored_rows.hpp"

// Writing rows twice does no harm, but adding to them twice does. So their new values go first to a journal, and a
// resumed run writes them again from there.

namespace fringekit::detail {

/// How far a run has come.
struct Progress {
  Progress() = default;
  explicit Progress(const Run& run) : before(run.parts.size()), after(run.parts.size()) {}

  std::int64_t part = 0;                     ///< Among the run's. Those before it are done.
  std::int64_t rows = 0;                     ///< Of that part, with the pending ones.
  std::vector<std::uint64_t> before, after;  ///< For each of the run's parts, as in an Entry, of the rows so far.
  std::string pending;                       ///< The new values of the last rows, which the column may hold in part.
  std::string probes;                        ///< A few of the values that those replace.
};

/// Some evenly spaced samples of these.
std::string probes_of(std::string_view samples, std::int64_t sample_bytes);

/// Has two slots that take the progress in turn, so that one is whole at every moment.
class Journal {
 public:
  /// The size of a journal for this run that can hold so many bytes of pending values.
  static std::uint64_t bytes_for(const Run& run, std::uint64_t pending_bytes);
  /// What a new journal begins with.
  static std::string start(const Run& run, const Progress& progress);

  Journal(const JournalPlace& place, const Run& run);

  /// What the slots hold, the furthest first. It is empty if the journal is damaged, or is another run's.
  std::vector<Progress> load() const;
  /// Comes before saving, which then spares the slot that holds this progress. Returns false if none does.
  bool go_on_from(const Progress& progress);
  std::uint64_t most_pending_bytes() const;
  /// Waits for the disk, and then drops the progress before.
  void save(const Progress& progress);
  /// For rows that may not be on the disk yet. What `save` stored last is kept, for when the machine loses them.
  void save_provisional(const Progress& progress);

 private:
  std::optional<Progress> read_slot(int slot) const;
  std::uint64_t title_at(int slot) const;
  std::uint64_t slot_at(int slot) const;

  JournalPlace place_;
  Run run_;
  Descriptor file_;
  int slot_ = 0;  // That holds the progress which is on the disk.
};

/// Reads a journal of the first release, whose pending values are in the library's conventions. It has no checksums.
std::optional<Progress> read_first_journal(const std::filesystem::path& path, const Run& run, const StoredRows& stored);

}  // namespace fringekit::detail
