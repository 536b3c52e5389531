// A journal starts with a line for each slot, which names the run if the slot is in use. A slot holds a Head, the two
// lists of checksums, the probes and the pending values.

#include "io/visibilities/column/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <functional>
#include <utility>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

constexpr std::uint64_t title_bytes = 64;
constexpr std::uint64_t most_probe_bytes = 512 * std::uint64_t{16};

struct Head {
  std::uint64_t checksum = 0;  ///< Of all that follows it.
  std::int64_t part = 0;
  std::int64_t rows = 0;
  std::uint64_t probe_bytes = 0;
  std::uint64_t pending_bytes = 0;
};

std::string title_of(const Run& run) { return fmt::format("{:<63}\n", "fringekit journal " + run.name()); }

std::uint64_t fixed_bytes(const Run& run) { return sizeof(Head) + 16 * run.parts.size(); }

std::pair<std::int64_t, std::int64_t> place_of(const Progress& progress) { return {progress.part, progress.rows}; }

/// All of a slot but its pending values.
std::string front_of(const Progress& progress) {
  const Head head{0, progress.part, progress.rows, progress.probes.size(), progress.pending.size()};
  std::string front(reinterpret_cast<const char*>(&head), sizeof head);
  for (const auto* sums : {&progress.before, &progress.after}) {
    front.append(reinterpret_cast<const char*>(sums->data()), sums->size() * sizeof(std::uint64_t));
  }
  front += progress.probes;
  const std::uint64_t checksum = sample_checksum(front, 0) + sample_checksum(progress.pending, front.size());
  std::memcpy(front.data(), &checksum, sizeof checksum);
  return front;
}

template <class Fault, class Work>
auto naming(const JournalPlace& place, Work work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    throw Fault(fmt::format("{}: cannot be written: {}", place.file.string(), error.what()));
  }
}

}  // namespace

std::string probes_of(std::string_view samples, std::int64_t sample_bytes) {
  // An odd step visits every correlation.
  const std::size_t step = (samples.size() / most_probe_bytes + 1) | 1;
  std::string probes;
  for (std::size_t at = 0; at < samples.size(); at += step * sample_bytes) probes += samples.substr(at, sample_bytes);
  return probes;
}

std::uint64_t Journal::bytes_for(const Run& run, std::uint64_t pending_bytes) {
  return 2 * (title_bytes + fixed_bytes(run) + most_probe_bytes + pending_bytes);
}

std::string Journal::start(const Run& run, const Progress& progress) {
  return title_of(run) + std::string(title_bytes, '\0') + front_of(progress) + progress.pending;
}

Journal::Journal(const JournalPlace& place, const Run& run)
    : place_(place), run_(run), file_(naming<InputError>(place, [&] { return Descriptor(place.file, O_RDWR); })) {}

std::uint64_t Journal::most_pending_bytes() const { return (place_.bytes - bytes_for(run_, 0)) / 2; }

std::uint64_t Journal::title_at(int slot) const { return place_.at + slot * title_bytes; }

std::uint64_t Journal::slot_at(int slot) const { return title_at(2) + slot * (place_.bytes / 2 - title_bytes); }

std::optional<Progress> Journal::read_slot(int slot) const {
  if (place_.bytes < bytes_for(run_, 0) || file_.read(title_at(slot), title_bytes) != title_of(run_))
    return std::nullopt;
  Head head;
  file_.read(slot_at(slot), sizeof head, reinterpret_cast<char*>(&head));
  if (head.probe_bytes > most_probe_bytes || head.pending_bytes > most_pending_bytes()) return std::nullopt;
  if (head.part < 0 || head.part >= std::ssize(run_.parts) || head.rows < 0) return std::nullopt;
  const std::string front = file_.read(slot_at(slot), fixed_bytes(run_) + head.probe_bytes);
  Progress progress(run_);
  progress.part = head.part;
  progress.rows = head.rows;
  const std::size_t sum_bytes = run_.parts.size() * sizeof(std::uint64_t);
  std::memcpy(progress.before.data(), &front[sizeof head], sum_bytes);
  std::memcpy(progress.after.data(), &front[sizeof head + sum_bytes], sum_bytes);
  progress.probes = front.substr(fixed_bytes(run_));
  progress.pending = file_.read(slot_at(slot) + front.size(), head.pending_bytes);
  if (front_of(progress) != front) return std::nullopt;
  return progress;
}

std::vector<Progress> Journal::load() const {
  std::vector<Progress> found;
  for (const int slot : {0, 1}) {
    std::optional<Progress> progress = naming<InputError>(place_, [&] { return read_slot(slot); });
    if (progress) found.push_back(std::move(*progress));
  }
  std::ranges::sort(found, std::greater{}, place_of);
  return found;
}

bool Journal::go_on_from(const Progress& progress) {
  for (const int slot : {0, 1}) {
    const std::optional<Progress> held = naming<Error>(place_, [&] { return read_slot(slot); });
    slot_ = slot;
    if (held && place_of(*held) == place_of(progress)) return true;
  }
  return false;
}

void Journal::save_provisional(const Progress& progress) {
  const std::string front = front_of(progress);
  naming<Error>(place_, [&] {
    file_.write(slot_at(1 - slot_), front);
    file_.write(slot_at(1 - slot_) + front.size(), progress.pending);
    file_.write(title_at(1 - slot_), title_of(run_));
  });
}

void Journal::save(const Progress& progress) {
  save_provisional(progress);
  naming<Error>(place_, [&] {
    file_.sync();
    // Once the column has changed, the slot before must not stand in for one that was damaged later.
    file_.write(title_at(slot_), std::string(title_bytes, '\0'));
  });
  slot_ = 1 - slot_;
}

std::optional<Progress> read_first_journal(const std::filesystem::path& path, const Run& run,
                                           const StoredRows& stored) {
  // After its title come the rows that are whole, counted through all the parts, the pending rows, and their values.
  const std::string title = fmt::format("fringekit journal {}\n", run.name("v1"));
  std::string line(title.size(), '\0');
  std::int64_t whole = -1, pending = -1;
  std::ifstream in(path, std::ios::binary);
  in.read(line.data(), std::ssize(line));
  in.read(reinterpret_cast<char*>(&whole), sizeof whole).read(reinterpret_cast<char*>(&pending), sizeof pending);
  if (!in || line != title || whole < 0 || pending < 0) return std::nullopt;
  Progress progress(run);
  for (; progress.part + 1 < std::ssize(run.parts) && whole >= stored.rows(progress.part); ++progress.part) {
    whole -= stored.rows(progress.part);
  }
  if (pending > stored.rows(progress.part) - whole) return std::nullopt;
  progress.rows = whole + pending;
  const std::uint64_t pending_bytes = pending * stored.row_bytes(progress.part);
  if (file_size(path) != title.size() + 16 + pending_bytes) return std::nullopt;
  progress.pending.resize(pending_bytes);
  if (!in.read(progress.pending.data(), std::ssize(progress.pending))) return std::nullopt;
  return progress;
}

}  // namespace fringekit::detail
