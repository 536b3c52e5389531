#include "cli/outputs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>

#include "cli/host.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/outputs.hpp"

namespace fringekit::cli {
namespace {

namespace fs = std::filesystem;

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
  remove_unfinished_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_on_signal(const fs::path& path) {
  unfinished = new Unfinished{path.string(), unfinished};
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU}) {
    // What nohup ignores stays ignored.
    if (std::signal(signal, remove_unfinished_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

void claim_output(const fs::path& output, std::string_view ending, const std::vector<fs::path>& inputs) {
  require_no_input(output, inputs);
  const std::string& name = output.native();
  if (name.size() < ending.size() ||
      strncasecmp(&name[name.size() - ending.size()], ending.data(), ending.size()) != 0) {
    throw InputError(
        fmt::format("the output '{}' must end in {}, the format that is written", output.string(), ending));
  }
  if (host() == nullptr) remove_on_signal(detail::staged_path(output));
}

void remove_unfinished_outputs() {
  for (const Unfinished* file = unfinished; file != nullptr; file = file->next) {
    remove_entry(AT_FDCWD, file->path.c_str());
  }
}

void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace fringekit::cli
