#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace fringekit::detail {

inline constexpr const char* in_use = "another program has it open";
inline constexpr const char* being_changed = "another program has it open for writing";

/// An open file, without buffers. Failures are std::system_error, with the system's words alone.
class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(checked(open(path.c_str(), flags | O_CLOEXEC, DEFFILEMODE))) {}
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }
  std::uint64_t size() const { return checked(lseek(number_, 0, SEEK_END)); }
  void resize(std::uint64_t bytes) const { checked(ftruncate(number_, bytes)); }
  /// Waits until what was written to the file, through any descriptor, is on the disk.
  void sync() const { checked(fdatasync(number_)); }
  /// Has the disk start on what was written, so that a later `sync` waits less. That one reports any failure.
  void start_sync() const { sync_file_range(number_, 0, 0, SYNC_FILE_RANGE_WRITE); }
  /// Reports the failed writes that NFS reveals only when a descriptor is closed. It does not wait for a local disk.
  void flush() const { checked(close(checked(dup(number_)))); }

  /// What lies past the end reads as zeros. Returns how many of the bytes the file has.
  std::int64_t read(std::uint64_t at, std::size_t count, char* bytes) const {
    std::size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < count; done += got) {
      got = checked(pread(number_, bytes + done, count - done, at + done));
    }
    std::fill(bytes + done, bytes + count, 0);
    return static_cast<std::int64_t>(done);
  }

  std::string read(std::uint64_t at, std::size_t count) const {
    std::string bytes(count, '\0');
    read(at, count, bytes.data());
    return bytes;
  }

  void write(std::uint64_t at, std::string_view bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
      done += checked(pwrite(number_, bytes.data() + done, bytes.size() - done, at + done));
    }
  }

 private:
  template <class Result>
  static Result checked(Result result) {
    if (result < 0) throw std::system_error(errno, std::generic_category());
    return result;
  }

  int number_;
};

}  // namespace fringekit::detail
