#include "io/staged_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {

std::filesystem::path staged_path(const std::filesystem::path& target) {
  return fmt::format("{}.{}.partial", without_final_slash(target).string(), getpid());
}

std::filesystem::path without_final_slash(const std::filesystem::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

void require_replaceable(const std::filesystem::path& target, bool overwrite, StagedKind kind) {
  std::error_code unreadable;
  const auto status = std::filesystem::status(target, unreadable);
  const bool table = kind == StagedKind::table;
  if (exists(status) && !(table ? exists(target / "table.dat", unreadable) : is_regular_file(status))) {
    throw InputError(
        fmt::format("{}: exists and is not a {}", target.string(), table ? "Measurement Set" : "plain file"));
  }
  if (exists(status) && !overwrite) {
    throw InputError(fmt::format("{}: already exists; use --overwrite to replace it", target.string()));
  }
}

void put_in_place(const std::filesystem::path& staged, const std::filesystem::path& target, StagedKind kind) {
  std::error_code failure;
  std::error_code ignored;
  // One folder cannot be renamed over another.
  const std::filesystem::path earlier = std::filesystem::path(staged).replace_extension(".replaced");
  const bool set_aside = kind == StagedKind::table && std::rename(target.c_str(), earlier.c_str()) == 0;
  std::filesystem::rename(staged, target, failure);
  if (set_aside && failure) std::filesystem::rename(earlier, target, ignored);
  if (failure) throw Error(fmt::format("{}: cannot be written: {}", target.string(), failure.message()));
  if (set_aside) std::filesystem::remove_all(earlier, ignored);
}

StagedFile::StagedFile(std::filesystem::path target, bool overwrite, StagedKind kind)
    : target_(std::move(target)), staged_(staged_path(target_)), kind_(kind) {
  require_replaceable(target_, overwrite, kind);
  if (kind == StagedKind::table ? mkdir(staged_.c_str(), ACCESSPERMS) != 0 : !std::ofstream(staged_)) {
    throw InputError(fmt::format("{}: cannot be written: {}", target_.string(), std::strerror(errno)));
  }
}

StagedFile::~StagedFile() {
  std::error_code already_gone;
  std::filesystem::remove_all(staged_, already_gone);
}

void StagedFile::commit() { put_in_place(staged_, target_, kind_); }

}  // namespace fringekit::detail
