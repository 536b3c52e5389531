#include "cli/outputs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>

#include "fringekit/core/error.hpp"
#include "io/files/staged_file.hpp"
#include "io/text/fields.hpp"
#include "io/visibilities/restart.hpp"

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

/// Whether removing `output` would take `input` with it, or a link on the way to it.
bool holds(const fs::path& output, const fs::path& input) {
  std::error_code missing;
  fs::path walked;
  for (const fs::path& name : absolute(input)) {
    const fs::path entry = walked / name;
    // A path may enter the output and leave it again by "..", so only a link that it meets there counts.
    if (is_symlink(entry, missing) && (holds(output, walked) || holds(output, walked / read_symlink(entry, missing)))) {
      return true;
    }
    walked = canonical(entry, missing);
    if (missing) return false;
  }
  for (; walked.has_relative_path(); walked = walked.parent_path()) {
    if (equivalent(output, walked, missing)) return true;
  }
  return false;
}

}  // namespace

void require_no_input(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& removed : {output, detail::restart_folder(output)}) {
    if (std::error_code missing; !exists(removed, missing)) continue;
    for (const fs::path& input : inputs) {
      // A link that leads round in a circle does not exist either.
      if (std::error_code missing; !exists(input, missing) || !holds(removed, input)) continue;
      throw InputError(
          fmt::format("{}: would replace the input {}; choose another output", output.string(), input.string()));
    }
  }
}

void claim_output(const fs::path& output, std::string_view ending, const std::vector<fs::path>& inputs) {
  require_no_input(output, inputs);
  if (!detail::lower_case(output.string()).ends_with(ending)) {
    throw InputError(
        fmt::format("the output '{}' must end in {}, the format that is written", output.string(), ending));
  }
  remove_on_signal(detail::staged_path(output));
}

void remove_unfinished_outputs() {
  for (const Unfinished* file = unfinished; file != nullptr; file = file->next) {
    remove_entry(AT_FDCWD, file->path.c_str());
  }
}

}  // namespace fringekit::cli
