#include "io/visibilities/column/file_update.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace fringekit::detail {

std::filesystem::path journal_path(const std::filesystem::path& file, const std::string& column) {
  return fmt::format("{}{}{}.journal", file.string(), is_measurement_set(file) ? "/" : ".", column);
}

std::string reserve_room(const std::filesystem::path& path, double bytes) {
  const auto wanted = static_cast<off_t>(std::min(bytes * 1.001 + 0x1p18, 0x1p62));
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  int failure = errno;
  if (file >= 0) {
    const off_t size = lseek(file, 0, SEEK_END);
    failure = posix_fallocate(file, size, wanted);
    if (failure != 0 && ftruncate(file, size) != 0) failure = errno;
    close(file);
  }
  if (failure == 0) return "";
  return fmt::format("needs {:.1f} MiB, which cannot be written: {}", bytes / 0x1p20, std::strerror(failure));
}

}  // namespace fringekit::detail
