#include "cases.hpp"

#include <sstream>
#include <vector>

namespace fringekit::perf {
namespace {

bool inaccurate = false;

std::vector<std::pair<std::string, Cost>>& costs() {
  static std::vector<std::pair<std::string, Cost>> all;
  return all;
}

}  // namespace

void add_benchmark(const std::string& name, const Cost& cost, std::function<void(benchmark::State&)> body) {
  costs().emplace_back(name, cost);
  benchmark::RegisterBenchmark(name.c_str(), std::move(body))->UseRealTime()->Unit(benchmark::kMillisecond);
}

void list_benchmarks(std::ostream& out) {
  for (const auto& [name, cost] : costs()) out << name << ' ' << cost.core_s << ' ' << cost.bytes << '\n';
}

void report_error(benchmark::State& state, double error, double limit) {
  state.counters["error"] = error;
  if (error <= limit) return;
  inaccurate = true;
  state.SkipWithError((std::ostringstream() << "error " << error << " is above " << limit).str().c_str());
}

bool any_inaccurate() { return inaccurate; }

void report_work(benchmark::State& state, const std::string& ceiling, double amount) {
  state.counters["work/" + ceiling].value += amount;
}

}  // namespace fringekit::perf
