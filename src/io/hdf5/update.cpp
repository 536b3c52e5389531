#include "io/hdf5/update.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include "fringekit/core/error.hpp"
#include "io/files/disk.hpp"
#include "io/files/permissions.hpp"
#include "io/hdf5/overlay.hpp"

namespace fringekit::detail::hdf5 {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const Descriptor& file) {
  struct stat status {};
  fstat(file.number(), &status);
  return status;
}

bool has_name(const Descriptor& file, const fs::path& path) {
  const struct stat own = status_of(file);
  struct stat named {};
  return stat(path.c_str(), &named) == 0 && named.st_dev == own.st_dev && named.st_ino == own.st_ino;
}

/// HDF5's readers take a shared lock, and its writers an exclusive one. Some file systems have neither.
/// A writer may have put a copy in the file's place since it was opened.
bool take_lock(const Descriptor& file, const fs::path& path, int kind) {
  return (flock(file.number(), kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) && has_name(file, path);
}

}  // namespace

std::unique_ptr<Descriptor> lock_for_reading(const fs::path& path) try {
  auto file = std::make_unique<Descriptor>(path, O_RDONLY);
  if (!take_lock(*file, path, LOCK_SH))
    throw InputError(fmt::format("{}: cannot be read: {}", path.string(), being_changed));
  return file;
} catch (const std::system_error&) {
  return nullptr;
}

Update::Update(const fs::path& path) try : name_(path.string()), file_(std::make_unique<Descriptor>(path, O_RDWR)) {
  path_ = canonical(path);
  if (!take_lock(*file_, path_, LOCK_EX)) throw std::runtime_error(in_use);
  Overlay(path_, O_RDWR).complete();
  std::error_code left_to_its_owner;
  fs::remove_all(copy_folder(), left_to_its_owner);
} catch (const std::runtime_error& error) {
  throw InputError(path.string() + ": cannot be written: " + error.what());
}

void Update::require_same_file() const {
  if (has_name(*file_, name_)) return;
  throw Error(name_ + ": was moved while it was being changed; repeat the command on its new name, with --resume");
}

File Update::open() const {
  require_same_file();
  return File::open(name_, H5F_ACC_RDWR, overlay_access());
}

void Update::sync() const try { file_->sync(); } catch (const std::system_error& error) {
  throw Error(name_ + ": cannot be written: " + error.what());
}

void Update::let_readers_in() const { flock(file_->number(), LOCK_SH | LOCK_NB); }

void Update::change(const std::vector<Step>& steps, Waiting waiting) try {
  require_same_file();
  const auto overlay = std::make_shared<Overlay>(path_, O_RDWR | (waiting == Waiting::for_own_writes ? O_DSYNC : 0));
  try {
    for (const Step& step : steps) {
      if (!step.work) continue;
      const auto run = [&](const std::function<void(File&)>& work) {
        File file = File::open(name_, H5F_ACC_RDWR, overlay_access(&overlay));
        overlay->begin_step();
        work(file);
        file.close();
      };
      if (step.detach) {
        run(step.detach);
        overlay->keep_only_headers();
      }
      run(step.work);
      overlay->end_step();
    }
    if (overlay->has_safe_order()) {
      overlay->record();
    } else {
      replace_by_copy(*overlay);
    }
  } catch (...) {
    if (overlay->first_end() > 0) overlay->file.resize(overlay->first_end());
    throw;
  }
  overlay->has_safe_order() ? overlay->complete() : sync_folder(path_.parent_path());
} catch (const std::system_error& error) {
  throw Error(name_ + ": cannot be written: " + error.what());
}

void Update::replace_by_copy(const Overlay& changes) {
  const fs::path folder = copy_folder(), copy = folder / "copy";
  std::error_code ignored;
  try {
    const struct stat original = status_of(*file_);
    if (original.st_nlink > 1) throw std::runtime_error("its other hard links would keep the old values");
    if (mkdir(folder.c_str(), S_IRWXU) != 0) throw std::system_error(errno, std::generic_category(), folder.string());
    fs::copy_file(path_, copy);
    auto file = std::make_unique<Descriptor>(copy, O_RDWR);
    take_lock(*file, copy, LOCK_EX);
    changes.apply_to(*file);
    copy_permissions(path_, copy);
    if (status_of(*file).st_gid != original.st_gid)
      throw std::runtime_error("the copy cannot be given the file's group");
    force_to_disk(copy);
    fs::rename(copy, path_);
    file_ = std::move(file);
  } catch (const std::runtime_error& error) {
    fs::remove_all(folder, ignored);
    throw InputError(
        fmt::format("{}: has a layout that can be changed safely only in a copy, which cannot take its place: {}; "
                    "predict into a copy of your own",
                    name_, error.what()));
  }
  fs::remove(folder, ignored);
}

}  // namespace fringekit::detail::hdf5
