#include <cstdio>
#include <exception>
#include <new>
#include <string>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::cli {
namespace {

constexpr int input_fault = 2;
constexpr int other_fault = 1;

void run(const PrintCommand& command) { std::fputs(command.text.c_str(), stdout); }

int fail(int status, const std::string& problem) {
  say("error: " + problem);
  return status;
}

int run_program(int count, const char* const* arguments) {
  try {
    say_each_warning_once();
    std::visit([](const auto& command) { run(command); }, parse_arguments(count, arguments));
    if (std::fflush(stdout) != 0) throw Error("standard output cannot be written");
    return 0;
  } catch (const InputError& error) {
    return fail(input_fault, error.what());
  } catch (const std::bad_alloc&) {
    return fail(other_fault, "out of memory; try a lower --max-memory");
  } catch (const std::exception& error) {
    return fail(other_fault, error.what());
  }
}

}  // namespace
}  // namespace fringekit::cli

int main(int argc, char** argv) { return fringekit::cli::run_program(argc, argv); }
