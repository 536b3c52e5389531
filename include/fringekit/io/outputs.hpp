#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "fringekit/model/schedule.hpp"

// What a long run needs of its outputs: checks to make before it computes, and a way to continue after it is stopped.

namespace fringekit {

/// Throws InputError if writing `output` would remove one of `inputs`, by any path or link.
void require_no_input(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

/// Throws InputError if the disk that is to hold `output` has fewer than `bytes` free.
void require_room(const std::filesystem::path& output, double bytes);

struct RestartOptions {
  bool resume = false;     ///< Starts the run, continues it, or does nothing if it is complete.
  bool overwrite = false;  ///< Replaces a complete output, and an unfinished one that is not resumed.
  /// This is one word that changes when the inputs do, such as `Provenance::identity`. Put it in the simulation's
  /// history too, because that is how a complete output is recognised.
  std::string identity;
  std::string made_by;              ///< This is one line that changes when the rounding may, such as the back end.
  std::string outdated_identity{};  ///< An unfinished run with this identity is begun again instead of resumed.
};

class OutputSink : public ScheduleSink {
 public:
  /// Throws as `begin` would, but changes nothing and does not check the disk's free space.
  /// Returns how many more bytes the output will take.
  virtual double check(const VisibilityHeader& header) const = 0;
};

/// Works like `create_visibilities`, but a sink that is not finished keeps its blocks in `restart_folder(path)`.
/// A later run with `options.resume` and the same identity computes only the blocks that are missing.
std::unique_ptr<OutputSink> create_resumable(const std::filesystem::path& path, const RestartOptions& options);

std::filesystem::path restart_folder(const std::filesystem::path& output);

/// Returns the name of one output of `simulate_in_parts`. Part 2 of 12 of run.ms is run.part03of12.ms, so that the
/// names sort by time.
std::filesystem::path path_of_part(const std::filesystem::path& output, std::int64_t part, std::int64_t parts);

namespace detail {

/// Returns the folder in which this process keeps `target` until it is complete, for a signal handler to remove.
std::filesystem::path staged_path(const std::filesystem::path& target);

/// Returns whether a run with this identity has completed the output, or has left blocks in its restart folder.
bool holds_work_of(const std::filesystem::path& output, const std::string& identity);

/// Returns channel 0 of the first rows that such a run has left, as (row, correlation), or nothing if it has left none.
/// Throws InputError if they are damaged.
std::vector<std::complex<float>> first_samples_of(const std::filesystem::path& output, const std::string& identity,
                                                  const VisibilityHeader& header, std::int64_t rows);

}  // namespace detail
}  // namespace fringekit
