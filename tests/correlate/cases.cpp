#include "correlate/cases.hpp"

#include <random>
#include <sstream>

namespace fringekit::test {
namespace {

constexpr double array_radius_m = 1000;
constexpr double field_radius = 0.1;

CorrelationCase solved(const std::string& name, CorrelationProblem problem) {
  constexpr std::int64_t most_terms = 60000;
  const std::int64_t terms = problem.stations * (problem.stations - 1) / 2 * problem.sources;
  const std::int64_t step = std::min(terms / most_terms + 1, problem.stations * problem.stations / 16 + 1);
  const std::int64_t row = problem.sources * problem.order * problem.order;
  CorrelationCase result{name, std::move(problem), {}, {}};
  const CorrelationProblem& kept = result.problem;
  std::int64_t baseline = 0;
  for (std::int64_t p = 0; p < kept.stations; ++p) {
    for (std::int64_t q = p + 1; q < kept.stations; ++q, ++baseline) {
      if (baseline % step != 0 && p != kept.stations - 2) continue;
      result.baselines.push_back(baseline);
      append_direct_sum<long double>(kept, p, q, &kept.jones[p * row], &kept.jones[q * row], result.expected);
    }
  }
  return result;
}

std::string describe(const CaseShape& shape) {
  return (std::ostringstream() << "order " << shape.order << ", " << shape.stations << " stations, " << shape.sources
                               << " sources, smearing " << shape.smearing_turns << ", envelope " << shape.envelope)
      .str();
}

CorrelationCase solved(const CaseShape& shape) { return solved(describe(shape), random_problem(shape)); }

template <class Change>
CorrelationCase changed(const std::string& name, const CaseShape& shape, const Change& change) {
  CorrelationProblem problem = random_problem(shape);
  change(problem);
  return solved(name + ": " + describe(shape), std::move(problem));
}

void put_stations_in_pairs(CorrelationProblem& problem) {
  for (auto* places : {&problem.station_uvw_m, &problem.station_xyz_m}) {
    for (std::size_t k = 3; k < places->size(); ++k) {
      if (k / 3 % 2 == 1) (*places)[k] = (*places)[k - 3];
    }
  }
}

/// Short baselines are then small differences of large per-station numbers.
void move_first_station_away(CorrelationProblem& problem) {
  for (int axis = 0; axis < 3; ++axis) {
    problem.station_uvw_m[axis] += 100 * array_radius_m;
    problem.station_xyz_m[axis] -= 100 * array_radius_m;
  }
}

void spread_fluxes(CorrelationProblem& problem) {
  for (std::size_t k = 0; k < problem.stokes.size(); ++k) {
    problem.stokes[k] = static_cast<float>(problem.stokes[k] * std::pow(10.0, static_cast<double>(k / 4 % 15) - 9));
  }
}

void make_faint(CorrelationProblem& problem) {
  for (double& flux : problem.stokes) flux = std::ldexp(flux, -60);
}

/// Terms of one sign let rounding errors pile up instead of cancelling.
void make_coherent(CorrelationProblem& problem) {
  for (auto& term : problem.jones) term = {1 + std::abs(term.real()) / 64, 0.25};
  for (auto& term : problem.jones) term = std::complex<float>(term);
  for (double& flux : problem.stokes) flux = std::abs(flux);
}

void make_lines(CorrelationProblem& problem) {
  for (std::size_t k = 0; k < problem.gaussian_abc.size(); k += 3) {
    double* const abc = &problem.gaussian_abc[k];
    abc[1] = static_cast<float>(std::copysign(std::sqrt(abc[0] * abc[2]), abc[1]));
    if (k % 4 == 0) abc[0] = abc[1] = 0;
  }
}

}  // namespace

CorrelationProblem random_problem(const CaseShape& shape, std::uint64_t seed) {
  std::mt19937_64 generator(seed);
  const auto draw = [&] { return std::uniform_real_distribution<float>(-1, 1)(generator); };
  CorrelationProblem problem;
  problem.order = shape.order;
  problem.stations = shape.stations;
  problem.sources = shape.sources;
  problem.jones.resize(shape.stations * shape.sources * shape.order * shape.order);
  for (auto& term : problem.jones) term = {draw(), draw()};
  for (std::int64_t station = 0; station < shape.stations; ++station) {
    const double reach = array_radius_m * std::pow(draw(), 2);
    for (int axis = 0; axis < 3; ++axis) {
      problem.station_uvw_m.push_back(reach * draw());
      problem.station_xyz_m.push_back(5e6 + reach * draw());
    }
  }
  for (std::int64_t source = 0; source < shape.sources; ++source) {
    for (int k = 0; k < 4; ++k) problem.stokes.push_back(draw());
    const double l = source == 1 ? 0 : field_radius * draw(), m = source == 1 ? 0 : field_radius * draw();
    problem.source_lmn.insert(problem.source_lmn.end(), {l, m, std::sqrt(1 - l * l - m * m)});
    if (shape.envelope == 0) continue;
    const double width = source % 5 == 2 ? 0 : shape.envelope / array_radius_m;
    const double u = width * draw(), v = width * draw();
    problem.gaussian_abc.insert(problem.gaussian_abc.end(), {u * u, u * v * draw(), v * v});
  }
  problem.fractional_bandwidth = shape.smearing_turns / (array_radius_m * field_radius);
  problem.integration_s = problem.fractional_bandwidth / problem.earth_rate_rad_per_s;
  problem.hour_angle_rad = 0.7;
  problem.declination_rad = -0.5;
  return problem;
}

const std::vector<CorrelationCase>& size_cases() {
  static const auto cases = [] {
    constexpr std::int64_t sizes[][2] = {{2, 1},      {3, 1000}, {5, 7},   {6, 33},   {11, 257}, {12, 3},   {17, 64},
                                         {32, 9},     {33, 515}, {63, 17}, {64, 100}, {65, 1},   {129, 31}, {307, 20},
                                         {2, 140001}, {40, 13},  {41, 13}, {56, 13},  {57, 13},  {80, 13},  {81, 13}};
    std::vector<CorrelationCase> list;
    for (const std::int64_t order : {1, 2}) {
      for (const auto& [stations, sources] : sizes) {
        list.push_back(solved({order, stations, sources}));
        list.push_back(solved({order, stations, sources, 2, 2}));
      }
    }
    return list;
  }();
  return cases;
}

const std::vector<CorrelationCase>& long_cases() {
  static const auto cases = [] {
    std::vector<CorrelationCase> list;
    for (const std::int64_t order : {1, 2}) {
      list.push_back(solved({order, 13, 40001}));
      list.push_back(solved({order, 13, 40001, 2, 2}));
      list.push_back(changed("coherent", {order, 14, 140001}, make_coherent));
      list.push_back(changed("coherent", {order, 200, 3000}, make_coherent));
      list.push_back(changed("coherent", {order, 60, 9000}, make_coherent));
    }
    return list;
  }();
  return cases;
}

const std::vector<CorrelationCase>& factor_cases() {
  static const auto cases = [] {
    std::vector<CorrelationCase> list;
    for (const std::int64_t order : {1, 2}) {
      for (const double scale : {1e-9, 1e-3, 0.01, 0.04, 0.3, 1.0, 4.0, 15.0, 40.0, 1e3}) {
        list.push_back(solved({order, 20, 50, scale, 0}));
        list.push_back(solved({order, 20, 50, 0, scale}));
        // A GPU has other kernels for these counts of stations.
        list.push_back(solved({order, order == 1 ? 130 : 45, 9, scale, scale}));
      }
      for (const CaseShape shape : {CaseShape{order}, CaseShape{order, 20, 50, 3, 0}, CaseShape{order, 40, 50, 3, 3},
                                    CaseShape{order, 41, 50, 3, 3}}) {
        list.push_back(changed("coincident stations", shape, put_stations_in_pairs));
        list.push_back(changed("remote first station", shape, move_first_station_away));
        list.push_back(changed("1e-9 to 1e5 Jy", shape, spread_fluxes));
        list.push_back(changed("faint", shape, make_faint));
      }
      list.push_back(changed("no minor axis", {order, 20, 50, 0, 30}, make_lines));
      list.push_back(changed("no minor axis", {order, order == 1 ? 130 : 45, 9, 0, 30}, make_lines));
      list.push_back(changed("bandwidth alone", {order, 20, 50, 3}, [](auto& each) { each.integration_s = 0; }));
      list.push_back(changed("time alone", {order, 20, 50, 3}, [](auto& each) { each.fractional_bandwidth = 0; }));
    }
    return list;
  }();
  return cases;
}

}  // namespace fringekit::test
