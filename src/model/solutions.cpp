#include "fringekit/model/solutions.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "core/message.hpp"

namespace fringekit {
namespace {

using detail::require;

bool rises(const std::vector<double>& axis) {
  return std::ranges::all_of(axis, [](double value) { return std::isfinite(value); }) &&
         std::ranges::adjacent_find(axis, std::greater_equal()) == axis.end();
}

void check_table(const SolutionTable& table, const std::string& place) {
  require(rises(table.time_mjd_s), place, "the times must be finite, and each later than the last");
  require(rises(table.frequency_hz), place, "the frequencies must be finite, and each higher than the last");
  std::set<std::string> antennas;
  for (const std::string& name : table.antennas) {
    require(antennas.insert(name).second, place, "names the antenna '", name, "' twice");
  }
  const bool turns = table.kind == SolutionKind::rotation || table.kind == SolutionKind::rotation_measure;
  const bool may_be_full = table.kind == SolutionKind::amplitude || table.kind == SolutionKind::phase;
  const int count = table.polarisations;
  require(count == 1 || (count == 2 && !turns) || (count == 4 && may_be_full), place, "has ", count,
          " polarisations; expected ", turns ? "1" : (may_be_full ? "1, 2 or 4" : "1 or 2"));
  double expected = count;
  for (const std::int64_t size : {axis_size(table.directions), axis_size(table.time_mjd_s),
                                  axis_size(table.frequency_hz), axis_size(table.antennas)}) {
    expected *= static_cast<double>(size);
  }
  require(static_cast<double>(table.values.size()) == expected, place, "has ", table.values.size(),
          " values, but its axes call for ", expected);
  if (table.kind != SolutionKind::amplitude) return;
  const auto is_huge = [](double value) { return std::isfinite(value) && std::abs(value) > largest_amplitude; };
  require(std::ranges::none_of(table.values, is_huge), place, "has an amplitude above ", largest_amplitude,
          "; make such a solution NaN, which flags it");
}

}  // namespace

void check_solutions(const Solutions& solutions) {
  const std::vector<SolutionTable>& tables = solutions.tables;
  require(!tables.empty(), solutions.name, ": expected one table or more");
  const auto is_full = [&](std::size_t k, SolutionKind kind) {
    return k < tables.size() && tables[k].polarisations == 4 && tables[k].kind == kind;
  };
  for (std::size_t k = 0; k < tables.size(); ++k) {
    const std::string place = detail::message(solutions.name, ": ", tables[k].name, ": ");
    check_table(tables[k], place);
    require(!is_full(k, SolutionKind::amplitude) || is_full(k + 1, SolutionKind::phase), place,
            "has the amplitudes of full Jones matrices, and needs a table of their phases beside it");
    require(!is_full(k, SolutionKind::phase) || (k > 0 && is_full(k - 1, SolutionKind::amplitude)), place,
            "has the phases of full Jones matrices, and needs a table of their amplitudes beside it");
  }
}

}  // namespace fringekit
