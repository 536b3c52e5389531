#pragma once

#include <complex>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "fringekit/model/visibilities.hpp"
#include "io/sets/row_runs.hpp"

// What each format of visibilities provides. Samples and uvw pass here in the library's conventions.

namespace fringekit::detail {

/// The most pairs of field and window in a file.
inline constexpr std::size_t most_parts = 1 << 16;

/// Some channels of some of a part's rows.
struct Patch {
  std::size_t part = 0;
  RowRun rows;
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
};

class VisibilityFile {
 public:
  struct Part {
    VisibilityHeader header;
    RowRuns rows;
  };

  virtual ~VisibilityFile() = default;

  std::string name;
  std::vector<Part> parts;
  std::vector<std::string> columns;
  bool unit_weights = false;
  bool nothing_flagged = false;

  bool has(const std::string& column) const { return std::count(columns.begin(), columns.end(), column) > 0; }
  double column_samples() const {
    double samples = 0;
    for (const auto& [header, rows] : parts) {
      samples += static_cast<double>(rows.size()) *
                 static_cast<double>(header.frequency_hz.size() * header.correlations.size());
    }
    return samples;
  }
  bool is_unfinished(const std::string& column) const { return mark(column).rfind("unfinished", 0) == 0; }
  std::string unfinished_text(const std::string& column) const {
    return name + ": the column " + column +
           " is unfinished; repeat the 'fringekit predict' that was stopped, with --resume";
  }

  /// Chooses, among `columns`, the one that the calls below use, and sets the headers' precision to its own.
  virtual void select(const std::string& column) = 0;
  /// What `prepare` or `set_mark` left on the column; empty if nothing.
  virtual std::string mark(const std::string& column) const = 0;

  virtual void read_rows(std::size_t part, const RowRun& run, VisibilityRow* rows) = 0;
  virtual void read(const Patch& patch, std::complex<float>* vis) = 0;
  virtual void read(const Patch& patch, std::complex<double>* vis) = 0;
  virtual void read_weights(const Patch& patch, float* weights) = 0;
  virtual void read_flags(const Patch& patch, std::uint8_t* flags) = 0;
};

/// What a file that was opened for update also provides. The calls come in this order. A kill at any moment leaves the
/// other columns whole, and a mark either as it was or as it is to be.
class FileUpdate {
 public:
  virtual ~FileUpdate() = default;

  /// Throws InputError unless `prepare` and `write` can work on a column of this name.
  virtual void require_updatable(const std::string& column) = 0;
  /// Makes and selects the column, so that every cell has its place on the disk, and marks it.
  virtual void prepare(const std::string& column, const std::string& mark, const std::string& provenance) = 0;
  virtual void write(const Patch& patch, const std::complex<float>* vis) = 0;
  virtual void write(const Patch& patch, const std::complex<double>* vis) = 0;
  /// After this, what was written outlives the process.
  virtual void flush() = 0;
  virtual void set_mark(const std::string& mark) = 0;
};

enum class FileAccess { read, update };

std::shared_ptr<VisibilityFile> open_uvh5_file(const std::filesystem::path& path, FileAccess access);
std::shared_ptr<VisibilityFile> open_measurement_set(const std::filesystem::path& path, FileAccess access);

/// Lengthens a file, which it makes if need be, by `bytes` and a margin. Unlike the disk's free space, this meets
/// quotas too. If it cannot, it leaves the file as long as it was, and returns the end of a sentence that says why.
std::string reserve_room(const std::filesystem::path& path, double bytes);

bool is_measurement_set(const std::filesystem::path& path);

/// Of either format.
std::shared_ptr<VisibilityFile> open_visibility_file(const std::filesystem::path& path, FileAccess access);

/// The file's own spelling of a column that was typed in another letter case; otherwise `typed`.
std::string column_named(const VisibilityFile& file, const std::string& typed);

/// A source for each of the file's parts.
VisibilitySet make_set(const std::shared_ptr<VisibilityFile>& file, const std::string& column);

}  // namespace fringekit::detail
