#include "cli/process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <utility>
#include <vector>

namespace fringekit::test {
namespace {

std::string text_of(std::FILE* file) {
  std::fseek(file, 0, SEEK_SET);
  std::string text;
  for (int c = std::fgetc(file); c != EOF; c = std::fgetc(file)) text += static_cast<char>(c);
  return text;
}

}  // namespace

Process::Process(const std::filesystem::path& folder, const std::string& arguments) {
  std::istringstream line("fringekit " + arguments);
  std::vector<std::string> words(std::istream_iterator<std::string>(line), {});
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t k = 0; k < words.size(); ++k) pointers[k] = words[k].data();
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("cannot start a process");
  if (id_ > 0) return;
  // A shell has its background jobs ignore this one.
  std::signal(SIGINT, SIG_DFL);
  dup2(fileno(out_), STDOUT_FILENO);
  dup2(fileno(err_), STDERR_FILENO);
  if (chdir(folder.c_str()) == 0) execv(FRINGEKIT_PROGRAM, pointers.data());
  _exit(127);
}

Process::~Process() {
  if (id_ > 0) {
    send(SIGKILL);
    wait();
  }
  std::fclose(out_);
  std::fclose(err_);
}

void Process::send(int signal) const {
  if (id_ > 0) kill(id_, signal);
}

Outcome Process::wait() {
  int state = 0;
  waitpid(std::exchange(id_, 0), &state, 0);
  return {WIFEXITED(state) ? WEXITSTATUS(state) : -WTERMSIG(state), text_of(out_), text_of(err_)};
}

}  // namespace fringekit::test
