#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/files/destination.hpp"

namespace fringekit::detail {

/// A folder's name as a shell completes it ends in a slash.
std::filesystem::path without_final_slash(const std::filesystem::path& path);

/// The absolute path of the folder that holds `path`.
std::filesystem::path folder_of(const std::filesystem::path& path);

/// An output that is written in a private folder beside its target, and appears only when it is whole.
class StagedFile {
 public:
  /// Throws InputError if `target` exists and may not be replaced, or if its folder cannot be written.
  StagedFile(std::filesystem::path target, bool overwrite, OutputKind kind = OutputKind::file);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// Where the output is to be made, and closed before `commit`. Nothing is on the disk before the first call.
  std::filesystem::path path() const;
  const std::filesystem::path& target() const { return destination_.path(); }

  /// Makes the output as an open file, for one that takes long to write. Where the file system allows it, the file has
  /// no name until `link` gives it `path()`, so a run that is killed leaves nothing. Both throw std::system_error.
  std::unique_ptr<Descriptor> open_unnamed() const;
  void link(const Descriptor& file) const;

  void commit() { commit_together({this}); }

  /// Gives the files their names in turn. If one's name is taken or in use, the files that have not got theirs are left
  /// under other names, and the InputError says which.
  static void commit_together(const std::vector<StagedFile*>& files);

 private:
  bool make_folder() const;

  Destination destination_;
  std::filesystem::path folder_;
};

}  // namespace fringekit::detail
