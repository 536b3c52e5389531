#pragma once

#include <chrono>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

struct RestartOptions {
  bool resume = false;              ///< Do what the same run has left to do, which may be all or nothing.
  bool overwrite = false;           ///< Replace a whole output; and an unfinished one too, unless it is resumed.
  std::string identity;             ///< One word that changes when the inputs do. The output's history holds it.
  std::string made_by;              ///< One line that changes when the rounding may.
  std::string outdated_identity{};  ///< An unfinished run of this identity is not resumed, but begun again.
};

class OutputSink : public VisibilitySink {
 public:
  /// Throws as `begin` would, but changes nothing and leaves the disk's room to the caller.
  /// Returns the bytes that the output has yet to take.
  virtual double check(const VisibilityHeader& header) const = 0;
};

/// As `create_visibilities`, but a sink that is not finished leaves what it took in `restart_folder(path)`.
std::unique_ptr<OutputSink> create_resumable(const std::filesystem::path& path, const RestartOptions& options);

/// Whether a run of this identity has left the output whole, or a part of it in its restart folder.
bool holds_work_of(const std::filesystem::path& output, const std::string& identity);

/// Channel 0 of the first rows that a run of this identity has left in the output, which has this header, as
/// (row, correlation). Empty if it has left none. Throws InputError if they are damaged.
std::vector<std::complex<float>> first_samples_of(const std::filesystem::path& output, const std::string& identity,
                                                  const VisibilityHeader& header, std::int64_t rows);

std::filesystem::path restart_folder(const std::filesystem::path& output);

/// Where the output so far lies in that folder.
inline std::filesystem::path unfinished_path(const std::filesystem::path& folder) { return folder / "unfinished"; }

/// The first block in the output's restart folder, if it holds any from a run of this identity.
std::optional<BlockRange> first_block_of(const std::filesystem::path& output, const std::string& identity);

/// A union of rectangles.
class Coverage {
 public:
  void add(const BlockRange& range);
  /// May miss a range whose rows are pieced together from bands of different widths.
  bool has(const BlockRange& range) const;

 private:
  using Intervals = std::map<std::int64_t, std::int64_t>;             // From the first of each to its end.
  std::map<std::pair<std::int64_t, std::int64_t>, Intervals> bands_;  // The rows, by first and end channel.
};

/// The folder of an unfinished output, with a journal of the blocks that are in it. It is locked while this lives, and
/// removed afterwards if it holds none. docs/outputs.md has the format.
class Restart {
 public:
  /// Throws InputError if the folder cannot be made or is in use, or holds work that `options` may not take or drop.
  Restart(const std::filesystem::path& output, RestartOptions options);
  ~Restart();
  Restart(const Restart&) = delete;
  Restart& operator=(const Restart&) = delete;

  std::filesystem::path data() const { return unfinished_path(folder_); }

  /// Of the run that is taken up, if there is one.
  const std::optional<BlockRange>& first_block() const { return first_block_; }
  const Coverage& kept() const { return kept_; }

  /// Nothing that an earlier run left is changed before this.
  void begin();

  /// The block's samples have been flushed to the file `samples`.
  void record(const BlockRange& range, const std::filesystem::path& samples);

  /// The output is whole, and the folder can go.
  void finish() { holds_work_ = false; }

 private:
  using Handle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  std::filesystem::path journal_path() const { return folder_ / "journal"; }
  void lock();
  void read_journal();
  void append(const std::string& lines);
  bool sync();

  std::string name_;
  std::filesystem::path folder_;
  RestartOptions options_;
  Handle lock_{nullptr, std::fclose}, journal_{nullptr, std::fclose}, samples_{nullptr, std::fclose};
  bool holds_work_ = false;
  std::optional<BlockRange> first_block_;
  Coverage kept_;
  std::uintmax_t sound_bytes_ = 0;  // Of the journal, up to a line that was cut short.
  std::chrono::steady_clock::time_point synced_;
};

}  // namespace fringekit::detail
