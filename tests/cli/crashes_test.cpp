#include "cli/crashes.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "io/sets/crash_report.hpp"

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

TEST(CrashDeathTest, OnlyTheReadingThreadsOwnIsBlamedOnTheFile) {
  EXPECT_EXIT(while_reading(std::abort), testing::ExitedWithCode(2), "a.ms: is probably damaged");
  EXPECT_EXIT(while_reading([] { std::thread(std::abort).join(); }), testing::KilledBySignal(SIGABRT), "");
  EXPECT_EXIT(while_reading([] { kill(getpid(), SIGABRT); }), testing::KilledBySignal(SIGABRT), "");
}

TEST(CrashReport, LeavesAHostsHandlersAlone) {
  const auto earlier = std::signal(SIGBUS, SIG_IGN);
  const detail::CrashReport report("a.ms");
  EXPECT_EQ(std::signal(SIGBUS, earlier), SIG_IGN);
}

}  // namespace
}  // namespace fringekit::test
