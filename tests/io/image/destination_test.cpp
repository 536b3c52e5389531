// How outputs take their names, on file systems with and without the calls that make it easy.

#include "io/files/destination.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstdio>
#include <functional>
#include <vector>

#include "fringekit/io/image.hpp"
#include "io/files/staged_file.hpp"
#include "io/scratch.hpp"

namespace {

namespace fs = std::filesystem;

/// What the pretended file system lacks, and what has been synced on it.
struct Disk {
  bool lacks_flags = false;
  bool lacks_links = false;
  bool fails_to_sync = false;
  std::function<void()> before_rename;
  std::vector<std::string> synced;
} disk;

int failure(int cause) {
  errno = cause;
  return -1;
}

}  // namespace

// These three take the place of the C library's.

extern "C" int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
  if (disk.before_rename) disk.before_rename();
  return disk.lacks_flags ? failure(EINVAL) : syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

extern "C" int link(const char* from, const char* to) noexcept {
  return disk.lacks_links ? failure(EPERM) : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

extern "C" int fsync(int file) {
  disk.synced.push_back(fs::read_symlink("/proc/self/fd/" + std::to_string(file)).filename());
  return disk.fails_to_sync ? failure(EIO) : 0;
}

namespace fringekit::test {
namespace {

using detail::OutputKind;
using detail::StagedFile;
using testing::HasSubstr;

struct Outputs : ScratchTest, testing::WithParamInterface<OutputKind> {
  Outputs() { disk = {}; }

  static bool is_table() { return GetParam() == OutputKind::table; }
  static fs::path content(const fs::path& path) { return is_table() ? path / "table.dat" : path; }

  static void make(const fs::path& path, const std::string& text) {
    if (is_table()) create_directory(path);
    std::ofstream(content(path)) << text;
  }

  const fs::path target = folder / "out";
};

INSTANTIATE_TEST_SUITE_P(FileAndTable, Outputs, testing::Values(OutputKind::file, OutputKind::table));

TEST_P(Outputs, AFreshOneIsNotSyncedAndALastMomentsNewcomerIsKept) {
  for (const int lacking : {0, 1, 2}) {
    disk = {.lacks_flags = lacking > 0, .lacks_links = lacking > 1, .before_rename = {}, .synced = {}};
    for (const bool appears : {false, true}) {
      StagedFile staged(target, false, GetParam());
      make(staged.path(), "ours");
      if (appears) disk.before_rename = [&] { make(target, "theirs"); };
      const std::string said = refusal([&] { staged.commit(); });
      EXPECT_EQ(bytes_of(content(target)), appears ? "theirs" : "ours") << lacking;
      if (appears) {
        EXPECT_EQ(bytes_of(content(said.substr(said.rfind(' ') + 1))), "ours") << said;
      }
      remove_all(folder);
      create_directory(folder);
    }
    EXPECT_THAT(disk.synced, testing::IsEmpty());
  }
}

TEST_P(Outputs, OverwritingReplacesOnlyWhatWasThereAtTheStart) {
  make(target, "old");
  make(folder / "other", "theirs");
  StagedFile staged(target, true, GetParam());
  make(staged.path(), "ours");
  remove_all(target);
  rename(folder / "other", target);
  EXPECT_THAT(refusal([&] { staged.commit(); }), HasSubstr("appeared or changed"));
  EXPECT_EQ(bytes_of(content(target)), "theirs");
}

TEST_P(Outputs, AReplacementIsPrivateThenSyncedAndKeepsThePermissions) {
  make(target, "old");
  permissions(content(target), fs::perms{0640});
  if (is_table()) permissions(target, fs::perms{0750});
  {
    StagedFile staged(target, true, GetParam());
    make(staged.path(), "new");
    if (is_table()) std::ofstream(staged.path() / "added") << "new";
    EXPECT_EQ(status(staged.path().parent_path()).permissions() & fs::perms::all, fs::perms::owner_all);
    disk.fails_to_sync = true;
    EXPECT_THAT(refusal<Error>([&] { staged.commit(); }), HasSubstr("Input/output error"));
    EXPECT_EQ(bytes_of(content(target)), "old");
    disk = {};
    staged.commit();
  }
  EXPECT_EQ(bytes_of(content(target)), "new");
  EXPECT_EQ(status(content(target)).permissions(), fs::perms{0640});
  EXPECT_THAT(disk.synced, testing::IsSupersetOf({is_table() ? "table.dat" : "unfinished"}));
  EXPECT_EQ(disk.synced.back(), folder.filename());
  EXPECT_EQ(files_in_folder(), 1);
  if (!is_table()) return;
  EXPECT_EQ(status(target).permissions(), fs::perms{0750});
  EXPECT_EQ(status(target / "added").permissions(), fs::perms{0640});
}

TEST_P(Outputs, OneThatIsLockedIsNotReplaced) {
  make(target, "old");
  StagedFile staged(target, true, GetParam());
  make(staged.path(), "new");
  const int file = open((is_table() ? target / "table.lock" : target).c_str(), O_RDWR | O_CREAT, 0600);
  struct flock first_byte {};
  first_byte.l_type = F_WRLCK;
  first_byte.l_len = 1;
  ASSERT_EQ(is_table() ? fcntl(file, F_OFD_SETLK, &first_byte) : flock(file, LOCK_SH), 0);
  EXPECT_THAT(refusal([&] { detail::Destination(target, true, GetParam()); }), HasSubstr("has it open"));
  EXPECT_THAT(refusal([&] { staged.commit(); }), HasSubstr("has it open"));
  close(file);
  EXPECT_EQ(bytes_of(content(target)), "old");
}

TEST_P(Outputs, ALinkThatLeadsNowhereIsInTheWayToo) {
  fs::create_symlink("unmounted", target);
  EXPECT_THAT(refusal([&] { StagedFile(target, false, GetParam()); }), HasSubstr("--overwrite"));
  StagedFile staged(target, true, GetParam());
  make(staged.path(), "new");
  staged.commit();
  EXPECT_EQ(bytes_of(content(target)), "new");
}

using ImageOutputs = ScratchTest;

TEST_F(ImageOutputs, NoneAppearsIfOneNameIsTaken) {
  disk = {};
  SkyImage image;
  image.width = image.height = 2;
  image.pixel_rad = 1e-3;
  image.start = {2460000.5, 0};
  image.pixels.assign(4, 1);
  ImageWriter writer(folder / "a.fits", std::nullopt, false, folder / "psf.fits");
  std::ofstream(folder / "a.fits") << "theirs";
  const std::string said = refusal([&] { writer.write(image, image); });
  EXPECT_THAT(said, HasSubstr(".finished/psf.fits and "));
  EXPECT_THAT(bytes_of(said.substr(said.rfind(' ') + 1)), testing::StartsWith("SIMPLE"));
  EXPECT_EQ(bytes_of(folder / "a.fits"), "theirs");
  EXPECT_FALSE(exists(folder / "psf.fits"));
}

}  // namespace
}  // namespace fringekit::test
