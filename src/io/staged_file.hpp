#pragma once

#include <filesystem>

namespace fringekit::detail {

/// Where this process keeps `target` until it is whole.
std::filesystem::path staged_path(const std::filesystem::path& target);

/// A folder's name as a shell completes it ends in a slash.
std::filesystem::path without_final_slash(const std::filesystem::path& path);

/// A table is a folder with a table.dat, and no other folder is ever replaced by one.
enum class StagedKind { file, table };

/// Throws InputError if `target` exists and may not be replaced.
void require_replaceable(const std::filesystem::path& target, bool overwrite, StagedKind kind);

void put_in_place(const std::filesystem::path& staged, const std::filesystem::path& target, StagedKind kind);

/// An output that is written under another name and appears only when it is whole.
class StagedFile {
 public:
  /// Throws InputError if `target` exists and may not be replaced, or if its folder cannot be written.
  StagedFile(std::filesystem::path target, bool overwrite, StagedKind kind = StagedKind::file);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// An empty file or folder beside the target, to be written and closed before `commit`.
  const std::filesystem::path& path() const { return staged_; }
  const std::filesystem::path& target() const { return target_; }
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path staged_;
  StagedKind kind_;
};

}  // namespace fringekit::detail
