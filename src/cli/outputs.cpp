#include "cli/outputs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>

#include "cli/quantities.hpp"
#include "fringekit/core/error.hpp"
#include "io/staged_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit::cli {
namespace {

/// A list that only grows and is never freed, so that a signal handler may walk it at any moment.
struct Unfinished {
  std::string path;
  const Unfinished* next;
};

std::atomic<const Unfinished*> unfinished = nullptr;

/// Removes a file or a whole folder with system calls alone, as a signal handler must.
void remove_entry(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (folder < 0) return;
  alignas(dirent64) char listing[4096];
  for (ssize_t size = 0; (size = getdents64(folder, listing, sizeof listing)) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(listing + at);
      if (entry->d_name[0] != '.') remove_entry(folder, entry->d_name);
      at += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

// Acts at once, because the end of the block may be minutes away.
void remove_unfinished_and_end(int signal) {
  for (const Unfinished* file = unfinished; file != nullptr; file = file->next)
    remove_entry(AT_FDCWD, file->path.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_on_signal(const std::filesystem::path& path) {
  unfinished = new Unfinished{path.string(), unfinished};
  // Kokkos aborts where it finds no device.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGABRT}) {
    // What nohup ignores stays ignored.
    if (std::signal(signal, remove_unfinished_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Passing the limit on a file's size is then an ordinary failure to write.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

void require_no_input(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs) {
  for (const std::filesystem::path& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(output, input, missing)) {
      throw InputError(
          fmt::format("{}: would replace the input {}; choose another output", output.string(), input.string()));
    }
  }
}

void claim_output(const std::filesystem::path& output, std::string_view ending,
                  const std::vector<std::filesystem::path>& inputs) {
  require_no_input(output, inputs);
  if (!detail::lower_case(output.string()).ends_with(ending)) {
    throw InputError(
        fmt::format("the output '{}' must end in {}, the format that is written", output.string(), ending));
  }
  remove_on_signal(detail::staged_path(output));
}

void require_room(const std::filesystem::path& output, double bytes) {
  std::error_code unknown;
  const auto disk =
      std::filesystem::space(detail::without_final_slash(std::filesystem::absolute(output)).parent_path(), unknown);
  // Some network file systems report a capacity of 0.
  if (!unknown && disk.capacity > 0 && static_cast<double>(disk.available) < bytes) {
    throw InputError(fmt::format("{}: needs {} or more, but its disk has {} free", output.string(), format_bytes(bytes),
                                 format_bytes(static_cast<double>(disk.available))));
  }
}

}  // namespace fringekit::cli
