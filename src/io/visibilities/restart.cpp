#include "io/visibilities/restart.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

constexpr std::string_view format_name = "fringekit-restart";
constexpr std::string_view format_version = "1";

/// Waiting for the disk after every block would slow a run; this much is done again after a machine has failed.
constexpr std::chrono::seconds sync_interval{30};

/// Changes when the system starts, and with it its cache of what is yet to reach the disk.
std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

std::optional<BlockRange> parse_block(const std::string& text) {
  constexpr std::int64_t most = std::int64_t{1} << 60;
  BlockRange range;
  std::istringstream in(text);
  in >> range.first_row >> range.rows >> range.first_channel >> range.channels;
  const auto [low, high] = std::minmax({range.first_row, range.rows - 1, range.first_channel, range.channels - 1});
  return in && low >= 0 && high < most ? std::optional(range) : std::nullopt;
}

struct Journal {
  std::string version, identity, made_by;
  std::vector<BlockRange> blocks;  ///< Those that can be trusted.
  std::uintmax_t sound_bytes = 0;
};

Journal parse_journal(const std::filesystem::path& path) {
  Journal journal;
  std::size_t synced = 0;
  std::string boot;
  const auto move_to = [&](const std::string& next_boot) {
    if (next_boot.empty() || next_boot != boot) journal.blocks.resize(synced);
    boot = next_boot;
  };
  std::ifstream in(path, std::ios::binary);
  for (std::string line; std::getline(in, line) && !in.eof(); journal.sound_bytes += line.size() + 1) {
    const std::string word = line.substr(0, line.find(' '));
    const std::string rest = line.substr(std::min(line.size(), word.size() + 1));
    if (word == format_name) {
      journal.version = rest;
    } else if (word == "identity") {
      journal.identity = rest;
    } else if (word == "made-by") {
      journal.made_by = rest;
    } else if (word == "boot") {
      move_to(rest);
    } else if (word == "synced") {
      synced = journal.blocks.size();
    } else if (const auto block = word == "block" ? parse_block(rest) : std::nullopt) {
      journal.blocks.push_back(*block);
    } else {
      break;
    }
  }
  move_to(boot_id());
  return journal;
}

}  // namespace

std::optional<BlockRange> first_block_of(const std::filesystem::path& output, const std::string& identity) {
  const Journal journal = parse_journal(restart_folder(output) / "journal");
  return journal.blocks.empty() || journal.identity != identity ? std::nullopt : std::optional(journal.blocks.front());
}

void Coverage::add(const BlockRange& range) {
  Intervals& rows = bands_[{range.first_channel, range.first_channel + range.channels}];
  std::int64_t first = range.first_row;
  std::int64_t end = range.first_row + range.rows;
  for (auto after = rows.upper_bound(end); after != rows.begin() && std::prev(after)->second >= first;) {
    first = std::min(first, std::prev(after)->first);
    end = std::max(end, std::prev(after)->second);
    rows.erase(std::prev(after));
  }
  rows[first] = end;
}

bool Coverage::has(const BlockRange& range) const {
  const std::int64_t end_channel = range.first_channel + range.channels;
  std::int64_t reached = range.first_channel;
  for (const auto& [band, rows] : bands_) {
    if (band.first > reached || reached >= end_channel) break;
    if (band.second <= reached) continue;
    const auto after = rows.upper_bound(range.first_row);
    if (after != rows.begin() && std::prev(after)->second >= range.first_row + range.rows) reached = band.second;
  }
  return reached >= end_channel;
}

Restart::Restart(const std::filesystem::path& output, RestartOptions options)
    : name_(output.string()), folder_(restart_folder(output)), options_(std::move(options)) {
  lock();
  read_journal();
}

Restart::~Restart() {
  std::error_code ignored;
  if (!holds_work_) {
    // The journal goes first, so that none is left to speak of samples that have gone.
    std::filesystem::remove(journal_path(), ignored);
    journal_.reset();
    samples_.clear();
    std::filesystem::remove_all(folder_, ignored);
  } else if (!samples_.empty()) {
    sync();
  }
}

void Restart::lock() {
  if (mkdir(folder_.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) {
    throw InputError(fmt::format("{}: cannot be written: {}", name_, std::strerror(errno)));
  }
  lock_.reset(std::fopen(folder_.c_str(), "re"));
  const auto is_ours = [](const std::filesystem::path& entry) {
    return entry.stem() == "unfinished" || entry.filename() == "journal" || entry.stem().string().starts_with(".nfs");
  };
  if (!lock_ || !is_directory(folder_) || !std::ranges::all_of(std::filesystem::directory_iterator(folder_), is_ours)) {
    throw InputError(fmt::format("{}: is in the way of the output; move it", folder_.string()));
  }
  // Some parallel file systems have no locks, and fail in another way.
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(name_ + ": is being written by another run");
  }
}

void Restart::read_journal() {
  const Journal journal = parse_journal(journal_path());
  const bool foreign = !journal.version.empty() && journal.version != format_version;
  holds_work_ = foreign || !journal.blocks.empty();
  if (!holds_work_ || (options_.overwrite && !options_.resume)) return;
  const auto refuse = [&](const std::string& fault) {
    throw InputError(fmt::format("{}: {}, or start again with --overwrite{}", folder_.string(), fault,
                                 options_.resume ? " in place of --resume" : ""));
  };
  if (foreign) refuse(fmt::format("has version {} of the restart format; use a later fringekit", journal.version));
  if (!options_.resume) refuse("holds an unfinished run; go on with --resume");
  if (!journal.identity.empty() && journal.identity == options_.outdated_identity) return;
  if (journal.identity != options_.identity) {
    refuse("was begun with other settings or input files; resume it with the same");
  }
  if (journal.made_by != options_.made_by) {
    warn(fmt::format("{} was begun by {}, so its parts may be rounded differently", name_, journal.made_by));
  }
  first_block_ = journal.blocks.front();
  for (const BlockRange& block : journal.blocks) kept_.add(block);
  sound_bytes_ = journal.sound_bytes;
}

void Restart::begin() {
  journal_.reset(std::fopen(journal_path().c_str(), "ae"));
  if (!journal_ || ftruncate(fileno(journal_.get()), static_cast<off_t>(sound_bytes_)) != 0) {
    throw InputError(fmt::format("{}: cannot be written: {}", journal_path().string(), std::strerror(errno)));
  }
  if (!first_block_) {
    // Were the old journal to outlive a failure of the machine, it would vouch for the new samples.
    if (std::exchange(holds_work_, false)) fsync(fileno(journal_.get()));
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      if (entry.path().stem() == data().stem()) remove_all(entry.path());
    }
    append(fmt::format("{} {}\nidentity {}\nmade-by {}\n", format_name, format_version, options_.identity,
                       options_.made_by));
  }
  append(fmt::format("boot {}\n", boot_id()));
  synced_ = std::chrono::steady_clock::now();
}

void Restart::record(const BlockRange& range, const std::filesystem::path& samples) {
  if (!samples_.contains(samples)) samples_.emplace(samples, Handle(std::fopen(samples.c_str(), "r+e"), std::fclose));
  append(fmt::format("block {} {} {} {}\n", range.first_row, range.rows, range.first_channel, range.channels));
  holds_work_ = true;
  if (std::chrono::steady_clock::now() - synced_ < sync_interval) return;
  if (!sync()) throw Error(fmt::format("{}: cannot be written: {}", name_, std::strerror(errno)));
  synced_ = std::chrono::steady_clock::now();
}

void Restart::append(const std::string& lines) {
  if (std::fputs(lines.c_str(), journal_.get()) < 0 || std::fflush(journal_.get()) != 0) {
    throw Error(fmt::format("{}: cannot be written: {}", name_, std::strerror(errno)));
  }
}

bool Restart::sync() {
  const auto reaches_disk = [](const auto& file) { return file.second && fsync(fileno(file.second.get())) == 0; };
  if (!std::ranges::all_of(samples_, reaches_disk)) {
    // The system reports lost writes once, and then drops them from its cache. A boot without a name disowns them.
    const int cause = errno;
    std::fputs("boot\n", journal_.get());
    samples_.clear();
    errno = cause;
    return false;
  }
  return std::fputs("synced\n", journal_.get()) >= 0 && std::fflush(journal_.get()) == 0 &&
         fsync(fileno(journal_.get())) == 0;
}

}  // namespace fringekit::detail
