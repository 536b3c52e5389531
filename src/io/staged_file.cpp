#include "io/staged_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {

std::filesystem::path staged_path(const std::filesystem::path& target) {
  return fmt::format("{}.{}.partial", target.string(), getpid());
}

StagedFile::StagedFile(std::filesystem::path target, bool overwrite)
    : target_(std::move(target)), staged_(staged_path(target_)) {
  std::error_code unreadable;
  const auto status = std::filesystem::status(target_, unreadable);
  if (exists(status) && !is_regular_file(status)) {
    throw InputError(fmt::format("{}: exists and is not a plain file", target_.string()));
  }
  if (exists(status) && !overwrite) {
    throw InputError(fmt::format("{}: already exists; use --overwrite to replace it", target_.string()));
  }
  if (!std::ofstream(staged_)) {
    throw InputError(fmt::format("{}: cannot be written: {}", target_.string(), std::strerror(errno)));
  }
}

StagedFile::~StagedFile() {
  std::error_code already_gone;
  std::filesystem::remove(staged_, already_gone);
}

void StagedFile::commit() {
  std::error_code failure;
  std::filesystem::rename(staged_, target_, failure);
  if (failure) throw Error(fmt::format("{}: cannot be written: {}", target_.string(), failure.message()));
}

}  // namespace fringekit::detail
