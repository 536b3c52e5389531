// The entry point of libFuzzer. docs/contributing.md says how to run it.

#include <unistd.h>

#include <cstdint>
#include <string>

#include "fringekit/core/error.hpp"
#include "fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const auto folder = std::filesystem::temp_directory_path() / ("fringekit-fuzz-" + std::to_string(getpid()));
  create_directory(folder);
  fringekit::set_warning_handler({});
  try {
    fringekit::test::read_input({reinterpret_cast<const char*>(bytes), size}, folder);
  } catch (const fringekit::InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  remove_all(folder);
  return 0;
}
