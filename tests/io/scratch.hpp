#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "fringekit/core/error.hpp"

namespace fringekit::test {

/// Gives each test an empty folder of its own.
class ScratchTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::ptrdiff_t files_in_folder() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  const std::filesystem::path folder = testing::TempDir() + "fringekit-files-" + std::to_string(getpid());
};

inline std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// The message of the exception of that type which `action` throws.
template <class Exception = InputError, class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace fringekit::test
