#pragma once

#include <filesystem>

namespace fringekit::detail {

/// Where this process keeps `target` until it is whole.
std::filesystem::path staged_path(const std::filesystem::path& target);

/// An output that is written under another name and appears only when it is whole.
class StagedFile {
 public:
  /// Throws InputError if `target` exists and may not be replaced, or if its folder cannot be written.
  StagedFile(std::filesystem::path target, bool overwrite);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// An empty file beside the target, to be written and closed before `commit`.
  const std::filesystem::path& path() const { return staged_; }
  const std::filesystem::path& target() const { return target_; }
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path staged_;
};

}  // namespace fringekit::detail
