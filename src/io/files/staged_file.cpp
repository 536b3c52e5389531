#include "io/files/staged_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "fringekit/core/error.hpp"
#include "fringekit/io/outputs.hpp"

namespace fringekit::detail {

namespace fs = std::filesystem;

namespace {

fs::path name_in_proc(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.number()); }

}  // namespace

fs::path staged_path(const fs::path& target) {
  // A process's id would not do, since those on other nodes or in other containers have the same.
  static const unsigned token = std::random_device()();
  return fmt::format("{}.{:08x}.partial", without_final_slash(target).string(), token);
}

fs::path without_final_slash(const fs::path& path) { return path.has_filename() ? path : path.parent_path(); }

fs::path folder_of(const fs::path& path) { return without_final_slash(absolute(path)).parent_path(); }

StagedFile::StagedFile(fs::path target, bool overwrite, OutputKind kind)
    : destination_(std::move(target), overwrite, kind), folder_(staged_path(destination_.path())) {
  if (!make_folder()) {
    throw InputError(fmt::format("{}: cannot be written: {}", destination_.path().string(), std::strerror(errno)));
  }
  std::error_code in_use;
  fs::remove(folder_, in_use);
}

StagedFile::~StagedFile() {
  std::error_code already_gone;
  fs::remove_all(folder_, already_gone);
}

bool StagedFile::make_folder() const { return mkdir(folder_.c_str(), S_IRWXU) == 0 || errno == EEXIST; }

fs::path StagedFile::path() const {
  if (!make_folder()) throw Error(fmt::format("{}: cannot be written: {}", target().string(), std::strerror(errno)));
  return folder_ / "unfinished";
}

std::unique_ptr<Descriptor> StagedFile::open_unnamed() const {
  try {
    auto file = std::make_unique<Descriptor>(folder_of(folder_), O_RDWR | O_TMPFILE);
    if (exists(name_in_proc(*file))) return file;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): NFS and Lustre have no such files.
  }
  return std::make_unique<Descriptor>(path(), O_RDWR | O_CREAT | O_TRUNC);
}

void StagedFile::link(const Descriptor& file) const {
  if (exists(path()) || linkat(AT_FDCWD, name_in_proc(file).c_str(), AT_FDCWD, path().c_str(), AT_SYMLINK_FOLLOW) == 0)
    return;
  throw std::system_error(errno, std::generic_category());
}

void StagedFile::commit_together(const std::vector<StagedFile*>& files) {
  auto next = files.begin();
  try {
    for (const StagedFile* file : files) file->destination_.require_free();
    for (; next != files.end(); ++next) (*next)->destination_.take((*next)->path());
  } catch (const InputError& error) {
    std::vector<std::string> kept;
    for (; next != files.end(); ++next) {
      const StagedFile& file = **next;
      // The folder goes on hiding the file from others, and with its new name no one removes it.
      const fs::path folder = fs::path(file.folder_).replace_extension(".finished");
      fs::rename(file.path(), file.folder_ / file.target().filename());
      fs::rename(file.folder_, folder);
      kept.push_back((folder / file.target().filename()).string());
    }
    throw InputError(fmt::format("{}; this run's result is in {}", error.what(), fmt::join(kept, " and ")));
  }
}

}  // namespace fringekit::detail
