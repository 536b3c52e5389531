#pragma once

#include <sys/types.h>

#include <cstdio>
#include <filesystem>
#include <string>

namespace fringekit::test {

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that ended the process.
  std::string out;
  std::string err;
};

/// The program, started in `folder` with `arguments`, which are split at blanks.
class Process {
 public:
  Process(const std::filesystem::path& folder, const std::string& arguments);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void send(int signal) const;
  Outcome wait();

 private:
  std::FILE* out_ = std::tmpfile();
  std::FILE* err_ = std::tmpfile();
  pid_t id_ = 0;  // 0 once it has ended.
};

}  // namespace fringekit::test
