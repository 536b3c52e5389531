// Whole observations, from OSKAR's settings to the visibilities that it gave for them.

#include <gtest/gtest.h>

#include <cmath>
#include <complex>

#include "fringekit/io/configuration.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "reference/file.hpp"

namespace fringekit::test {
namespace {

using Samples = std::vector<std::complex<double>>;

double relative_error(const Samples& got, const Samples& expected) {
  EXPECT_EQ(got.size(), expected.size());
  double error = 0;
  double norm = 0;
  for (std::size_t k = 0; k < expected.size(); ++k) {
    error += std::norm(got.at(k) - expected[k]);
    norm += std::norm(expected[k]);
  }
  return std::sqrt(error / norm);
}

void expect_same_rows(VisibilitySource& got, const ReferenceFile& file) {
  std::vector<VisibilityRow> rows;
  got.read_rows(0, got.header().rows, rows);
  const auto time_s = file.read("out/time");
  const auto antenna1 = file.read<std::int64_t>("out/antenna1");
  const auto antenna2 = file.read<std::int64_t>("out/antenna2");
  const auto uvw_m = file.read("out/uvw");
  EXPECT_EQ(got.header().frequency_hz, file.read("out/frequency"));
  ASSERT_EQ(rows.size(), time_s.size());
  for (std::size_t k = 0; k < time_s.size(); ++k) {
    const VisibilityRow& row = rows[k];
    ASSERT_EQ(row.antenna1, antenna1[k]) << "row " << k;
    ASSERT_EQ(row.antenna2, antenna2[k]) << "row " << k;
    ASSERT_NEAR((row.time.day - 2400000.5 + row.time.fraction) * 86400, time_s[k], 1e-5) << "row " << k;
    for (int axis = 0; axis < 3; ++axis) ASSERT_NEAR(row.uvw_m[axis], uvw_m[3 * k + axis], 1e-5) << "row " << k;
  }
}

/// OSKAR keeps a source's Q and U flat once it has a rotation measure. Three sources add up to one like that.
Sky with_oskar_fault(const Sky& sky) {
  Sky faulty;
  for (const Source& source : sky.sources) {
    const auto [i, q, u, v] = source.stokes_jy;
    Source part = source;
    part.stokes_jy = {i, 0, 0, v};
    faulty.sources.push_back(part);
    part.spectral_terms.clear();
    part.stokes_jy = {i, q, u, 0};
    faulty.sources.push_back(part);
    part.stokes_jy = {-i, 0, 0, 0};
    faulty.sources.push_back(part);
  }
  return faulty;
}

void check_observation(const ReferenceFile& file) {
  const std::filesystem::path folder = file.path().parent_path();
  Simulation simulation = read_configuration(folder / "settings.ini", {}).simulation;
  const auto expected = file.read<std::complex<double>>("out/vis_double");
  MemoryVisibilities<double> got;
  const auto error_in = [&](FloatWidth precision) {
    simulate(simulation, got, {precision, 0, {}});
    return relative_error(got.vis(), expected);
  };
  if (folder.filename() == "rm_with_spectrum") {
    EXPECT_GT(error_in(FloatWidth::double_precision), 0.01);
    simulation.sky = with_oskar_fault(unpacked(simulation.sky));
  }
  for (const auto& [precision, name, tolerance] :
       {std::tuple{FloatWidth::double_precision, "double", 1e-6}, {FloatWidth::single_precision, "single", 2e-4}}) {
    const double error = error_in(precision);
    expect_same_rows(got, file);
    EXPECT_LT(error, tolerance) << "in " << name << " precision";
    testing::Test::RecordProperty(name, testing::PrintToString(error));
  }
}

const ReferenceKind observation("observation", check_observation);

}  // namespace
}  // namespace fringekit::test
