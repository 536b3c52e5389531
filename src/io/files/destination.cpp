#include "io/files/destination.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <cstdio>
#include <utility>

#include "fringekit/core/error.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/disk.hpp"
#include "io/files/permissions.hpp"
#include "io/files/staged_file.hpp"

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(int cause) { throw std::system_error(cause, std::generic_category()); }

[[noreturn]] void refuse_newcomer(const fs::path& path) {
  throw InputError(path.string() + ": appeared or changed during the run, and is kept");
}

/// While it lives, it excludes those who take casacore's locks on a table or HDF5's on a file, as `predict` does.
class Exclusion {
 public:
  Exclusion(const fs::path& path, OutputKind kind) {
    const fs::path locked = kind == OutputKind::table ? path / "table.lock" : path;
    if (access(locked.c_str(), R_OK) != 0) return;
    // An exclusive lock needs a file that is open for writing, but for flock on a local disk.
    const bool writable = access(locked.c_str(), W_OK) == 0;
    const int file = file_.emplace(locked, writable ? O_RDWR : O_RDONLY).number();
    struct flock all_bytes {};
    all_bytes.l_type = writable ? F_WRLCK : F_RDLCK;
    const int result =
        kind == OutputKind::table ? fcntl(file, F_OFD_SETLK, &all_bytes) : flock(file, LOCK_EX | LOCK_NB);
    // Some parallel file systems have no locks, and fail in another way.
    if (result != 0 && (errno == EAGAIN || errno == EACCES)) {
      throw InputError(fmt::format("{}: cannot be replaced: {}", path.string(), in_use));
    }
  }

 private:
  std::optional<Descriptor> file_;
};

/// For NFS, Lustre and other file systems that lack RENAME_NOREPLACE. Returns false if the name is taken.
bool rename_without_flags(const fs::path& from, const fs::path& to) {
  if (is_directory(from)) {
    // A folder cannot be renamed over a file, or over a folder that holds anything.
    if (exists(symlink_status(to))) return false;
    if (std::rename(from.c_str(), to.c_str()) == 0) return true;
    if (errno != EEXIST && errno != ENOTEMPTY && errno != ENOTDIR) fail(errno);
    return false;
  }
  // NFS reports a link as failed if it had to ask for it twice.
  if (std::error_code absent; link(from.c_str(), to.c_str()) == 0 || equivalent(from, to, absent)) {
    fs::remove(from);
    return true;
  }
  // Without hard links, an empty file claims the name first.
  if (const int claim = open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR); claim >= 0) {
    close(claim);
    fs::rename(from, to);
    return true;
  }
  if (errno != EEXIST) fail(errno);
  return false;
}

/// Returns false if the name is taken.
bool rename_without_replacing(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  return errno != EEXIST && rename_without_flags(from, to);
}

/// An entry that the earlier table lacks follows that table's own folder or table.dat.
void copy_table_permissions(const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(to)) {
    const fs::path namesake = from / entry.path().lexically_relative(to);
    std::error_code absent;
    const bool alike = status(namesake, absent).type() == entry.status().type();
    copy_permissions(alike ? namesake : entry.is_directory() ? from : from / "table.dat", entry.path());
  }
  copy_permissions(from, to);
}

}  // namespace

Destination::Destination(fs::path path, bool overwrite, OutputKind kind)
    : path_(std::move(path)), kind_(kind), earlier_(stamp()) {
  if (!earlier_) return;
  const auto refuse = [&](const char* fault) { throw InputError(fmt::format("{}: {}", path_.string(), fault)); };
  std::error_code unreadable;
  const bool table = kind == OutputKind::table, dangling = !exists(path_, unreadable);
  if (!dangling && !(table ? exists(path_ / "table.dat", unreadable) : is_regular_file(path_, unreadable))) {
    refuse(table ? "exists and is not a Measurement Set" : "exists and is not a plain file");
  }
  if (!overwrite) refuse("already exists; use --overwrite to replace it");
  if (table && !dangling && access(path_.c_str(), W_OK) != 0) refuse("is write-protected; choose another output");
  require_free();
}

std::optional<Destination::Stamp> Destination::stamp() const {
  struct stat entry {};
  if (lstat(path_.c_str(), &entry) != 0) return std::nullopt;
  // A table's folder is changed even by a reader, which makes the lock file.
  struct stat content {};
  stat((kind_ == OutputKind::table ? path_ / "table.dat" : path_).c_str(), &content);
  return Stamp{static_cast<std::int64_t>(entry.st_ino), content.st_mtim.tv_sec, content.st_mtim.tv_nsec};
}

void Destination::require_free() const {
  const Exclusion exclusion(path_, kind_);
  if (const std::optional<Stamp> now = stamp(); now && now != earlier_) refuse_newcomer(path_);
}

void Destination::take(const fs::path& whole) const try {
  if (earlier_ && stamp()) return replace_with(whole);
  if (!rename_without_replacing(whole, path_)) refuse_newcomer(path_);
} catch (const std::system_error& error) {
  throw Error(fmt::format("{}: cannot be written: {}", path_.string(), error.code().message()));
}

void Destination::replace_with(const fs::path& whole) const {
  force_to_disk(whole);
  // Syncing may take minutes, so the earlier output is looked at only after it.
  std::optional<Exclusion> exclusion(std::in_place, path_, kind_);
  if (stamp() != earlier_) refuse_newcomer(path_);
  if (kind_ == OutputKind::file) {
    copy_permissions(path_, whole);
    fs::rename(whole, path_);
    return sync_folder(folder_of(path_));
  }
  copy_table_permissions(path_, whole);
  // One folder cannot be renamed over another.
  const fs::path aside = fs::path(whole).replace_extension(".replaced");
  fs::remove_all(aside);
  fs::rename(path_, aside);
  std::error_code ignored;
  try {
    if (!rename_without_replacing(whole, path_)) refuse_newcomer(path_);
  } catch (const std::system_error&) {
    fs::rename(aside, path_, ignored);
    throw;
  }
  sync_folder(folder_of(path_));
  // NFS cannot remove a folder while one of its files is open.
  exclusion.reset();
  fs::remove_all(aside, ignored);
}

}  // namespace fringekit::detail
