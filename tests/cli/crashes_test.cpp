#include "cli/crashes.hpp"

#include <gtest/gtest.h>
#include <hdf5.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "fringekit/pipeline/runtime.hpp"
#include "io/files/crash_report.hpp"

namespace fringekit::test {
namespace {

template <class Crash>
void while_reading(const Crash& crash) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  cli::handle_crashes();
  const detail::CrashReport report("a.ms");
  crash();
}

template <void (*crash)()>
void inside_hdf5() {
  H5Piterate(
      H5P_FILE_ACCESS, nullptr, [](hid_t, const char*, void*) { return crash(), 0; }, nullptr);
}

void abort_here() { std::abort(); }
void send_abort() { kill(getpid(), SIGABRT); }

TEST(CrashDeathTest, OnlyALibrarysOwnInTheReadingThreadIsBlamedOnTheFile) {
  const testing::KilledBySignal aborted(SIGABRT);
  EXPECT_EXIT(while_reading(inside_hdf5<abort_here>), testing::ExitedWithCode(2), "a.ms: is probably damaged");
  EXPECT_EXIT(while_reading(abort_here), aborted, "");
  EXPECT_EXIT(while_reading([] { std::thread(inside_hdf5<abort_here>).join(); }), aborted, "");
  EXPECT_EXIT(while_reading(inside_hdf5<send_abort>), aborted, "");
}

TEST(CrashDeathTest, AnInstructionThatTheProcessorLacksIsExplained) {
  if (!build_info().vectors.starts_with("AVX")) GTEST_SKIP() << "this takes a build for one kind of x86 processor";
  EXPECT_EXIT(while_reading([] { __builtin_trap(); }), testing::ExitedWithCode(1), "FRINGEKIT_NATIVE=OFF");
}

TEST(CrashReport, LeavesAHostsHandlersAlone) {
  const auto earlier = std::signal(SIGBUS, SIG_IGN);
  const detail::CrashReport report("a.ms");
  EXPECT_EQ(std::signal(SIGBUS, earlier), SIG_IGN);
}

}  // namespace
}  // namespace fringekit::test
