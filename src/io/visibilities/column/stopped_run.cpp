#include "io/visibilities/column/stopped_run.hpp"

#include <algorithm>
#include <complex>

namespace fringekit::detail {

StoppedRun::StoppedRun(const VisibilityFile& file, const StoredRows& stored, std::string column,
                       const ColumnHistory& history)
    : file_(file), stored_(stored), column_(std::move(column)), run_(history.unfinished.value()) {
  for (Progress& progress : read_journal(history.format)) {
    condition_ = is_intact(progress) ? Condition::intact : Condition::changed;
    progress_ = std::move(progress);
    if (condition_ == Condition::intact) return;
  }
}

/// The rows of the run's part number `index` that it has reached, and those of them that are pending.
std::pair<std::int64_t, std::int64_t> StoppedRun::reached(const Progress& progress, std::int64_t index) const {
  const std::size_t part = run_.parts[index];
  if (index != progress.part) return {index < progress.part ? stored_.rows(part) : 0, 0};
  return {progress.rows, std::ssize(progress.pending) / stored_.row_bytes(part)};
}

/// Gives the progress of the first release the stored values and the checksums that it lacks.
void StoppedRun::upgrade(Progress& progress) const {
  for (std::int64_t part = 0; part <= progress.part; ++part) {
    const auto [rows, pending] = reached(progress, part);
    progress.before[part] = 1;
    progress.after[part] = stored_.checksum(column_, part, 0, rows - pending);
    if (pending == 0) continue;
    const SampleEncoding encoding = first_release_encoding(file_, part);
    const std::int64_t channels = std::ssize(file_.parts[part].header.frequency_hz);
    if (stored_.is_double()) {
      encoding.encode(reinterpret_cast<std::complex<double>*>(progress.pending.data()), pending, 0, channels);
    } else {
      encoding.encode(reinterpret_cast<std::complex<float>*>(progress.pending.data()), pending, 0, channels);
    }
    progress.after[part] += sample_checksum(progress.pending, (rows - pending) * stored_.row_bytes(part));
  }
}

/// The places from which the run could go on, the furthest first.
std::vector<Progress> StoppedRun::read_journal(const std::string& format) const {
  const auto& update = dynamic_cast<const FileUpdate&>(file_);
  const auto is_whole = [&](std::size_t part) { return update.filling(column_, part) == Filling::all; };
  if (!std::ranges::all_of(run_.parts, is_whole)) return {};
  std::vector<Progress> found;
  if (const std::optional<JournalPlace> place = update.journal()) found = Journal(*place, run_).load();
  if (found.empty() && format == "v1") {
    std::optional<Progress> first = read_first_journal(journal_path(file_.name, column_), run_, stored_);
    if (first) upgrade(found.emplace_back(std::move(*first)));
  }
  // Going back to an earlier place would change some rows twice.
  if (is_in_place(run_.action) && found.size() > 1) found.resize(1);
  std::erase_if(found, [&](const Progress& progress) {
    const auto [rows, pending] = reached(progress, progress.part);
    return rows > stored_.rows(run_.parts[progress.part]) || pending > rows;
  });
  return found;
}

/// Each pending sample is as it was or as it is to be, but for the few that a write was cut short in.
bool StoppedRun::are_pending_rows_intact(const Progress& progress) const {
  const auto [rows, pending] = reached(progress, progress.part);
  std::string present;
  stored_.read(column_, run_.parts[progress.part], rows - pending, pending, present);
  const std::size_t width = stored_.sample_bytes();
  const std::string found = probes_of(present, stored_.sample_bytes());
  const std::string wanted = probes_of(progress.pending, stored_.sample_bytes());
  std::size_t strange = 0;
  for (std::size_t at = 0; at < std::min(progress.probes.size(), found.size()); at += width) {
    const auto differs = [&](const std::string& other) { return found.compare(at, width, other, at, width) != 0; };
    if (differs(wanted) && differs(progress.probes)) ++strange;
  }
  return strange <= 1 + found.size() / width / 32;
}

bool StoppedRun::is_intact(const Progress& progress) const {
  for (std::int64_t index = 0; index <= progress.part; ++index) {
    const std::size_t part = run_.parts[index];
    const auto [rows, pending] = reached(progress, index);
    std::uint64_t sum = stored_.checksum(column_, part, 0, rows - pending);
    if (pending > 0) sum += sample_checksum(progress.pending, (rows - pending) * stored_.row_bytes(part));
    if (sum != progress.after[index]) return false;
  }
  return are_pending_rows_intact(progress);
}

bool StoppedRun::read_from(const std::string& column) const {
  const Progress& progress = progress_.value();
  for (std::int64_t index = 0; index <= progress.part; ++index) {
    const std::size_t part = run_.parts[index];
    if (stored_.checksum(column, part, 0, reached(progress, index).first) != progress.before[index]) return false;
  }
  return true;
}

std::uint64_t StoppedRun::checksum_before(std::int64_t index) const {
  const Progress& progress = progress_.value();
  const std::size_t part = run_.parts[index];
  const std::int64_t rows = reached(progress, index).first;
  return progress.before[index] + stored_.checksum(column_, part, rows, stored_.rows(part) - rows);
}

SampleEncoding first_release_encoding(const VisibilityFile& file, std::size_t part) {
  const std::vector<Correlation>& correlations = file.parts[part].header.correlations;
  SampleEncoding encoding;
  encoding.conjugated = file.dialect().format_conjugates;
  encoding.correlations = std::ssize(correlations);
  if (file.dialect().stated_convention == PolConvention::sum && correlations[0] < Correlation::i) encoding.scale = 2;
  return encoding;
}

}  // namespace fringekit::detail
