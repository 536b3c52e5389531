#include "cases.hpp"

#include <exception>
#include <sstream>
#include <vector>

namespace fringekit::perf {
namespace {

bool failed = false;

std::vector<std::pair<std::string, Cost>>& costs() {
  static std::vector<std::pair<std::string, Cost>> all;
  return all;
}

void fail(benchmark::State& state, const std::string& why) {
  failed = true;
  state.SkipWithError(why.c_str());
}

auto* register_benchmark(const std::string& name, const Cost& cost, std::function<void(benchmark::State&)> body) {
  costs().emplace_back(name, cost);
  const auto guarded = [body = std::move(body)](benchmark::State& state) {
    try {
      body(state);
    } catch (const std::exception& error) {
      fail(state, error.what());
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), guarded)->Unit(benchmark::kMillisecond);
}

}  // namespace

void add_benchmark(const std::string& name, const Cost& cost, std::function<void(benchmark::State&)> body) {
  register_benchmark(name, cost, std::move(body))->UseRealTime();
}

void add_self_timed_benchmark(const std::string& name, const Cost& cost, std::function<void(benchmark::State&)> body) {
  register_benchmark(name, cost, std::move(body))->UseManualTime();
}

void list_benchmarks(std::ostream& out) {
  for (const auto& [name, cost] : costs()) out << name << ' ' << cost.core_s << ' ' << cost.bytes << '\n';
}

void report_error(benchmark::State& state, double error, double limit) {
  state.counters["error"] = error;
  if (error <= limit) return;
  fail(state, (std::ostringstream() << "error " << error << " is above " << limit).str());
}

bool any_failed() { return failed; }

void report_work(benchmark::State& state, const std::string& ceiling, double amount) {
  state.counters["work/" + ceiling].value += amount;
}

}  // namespace fringekit::perf
